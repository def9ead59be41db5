pkg_check_modules(RDMA IMPORTED_TARGET GLOBAL libibverbs librdmacm)
if(NOT RDMA_FOUND)
  message(WARNING "The o2ib plugin is left out: install libibverbs-dev and librdmacm-dev")
  return()
endif()
find_package(Boost REQUIRED)

# What needs no adapter, so that tests can link it.
railyard_room(o2ib_protocol
  SOURCES codec.cpp error_counters.cpp settings.cpp terms.cpp
  LINKS railyard_platform Threads::Threads)

railyard_plugin(o2ib
  SOURCES buffers.cpp completions.cpp connection.cpp connection_receive.cpp connection_send.cpp device.cpp
          entry.cpp interface.cpp link.cpp memory.cpp queue_pair.cpp rail.cpp verbs.cpp
  LINKS railyard_o2ib_protocol Boost::headers PkgConfig::RDMA)

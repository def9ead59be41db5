find_package(Boost REQUIRED)
find_package(OpenSSL 3 REQUIRED)

# A library first, so that tests can link the codec.
railyard_room(socklnd
  SOURCES acceptor.cpp arp.cpp codec.cpp connection.cpp dialer.cpp interface.cpp link.cpp link_idle.cpp
          link_table.cpp loop.cpp parting.cpp ports.cpp receiver.cpp sender.cpp settings.cpp shares.cpp
          stream.cpp twin.cpp
          tls/diagnosis.cpp tls/files.cpp tls/keyring.cpp tls/keys.cpp tls/names.cpp tls/session.cpp
  LINKS railyard_platform Boost::headers)
target_link_libraries(railyard_socklnd PRIVATE OpenSSL::SSL)

railyard_plugin(socket SOURCES entry.cpp LINKS railyard_socklnd)

# UBSan's vptr check opens a pipe when it first meets a type, and reports a false fault if it cannot. This
# plugin is tested with no descriptors left.
if(RAILYARD_SANITIZE MATCHES undefined)
  foreach(target railyard_socklnd railyard-socket)
    target_compile_options(${target} PRIVATE -fno-sanitize=vptr)
  endforeach()
endif()

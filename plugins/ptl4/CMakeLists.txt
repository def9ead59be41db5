find_package(Boost REQUIRED)

# The choice fixes the ABI, the wire format, the way of fencing and the licence, so nothing is guessed.
set(RAILYARD_PORTALS soft CACHE STRING
  "The Portals 4 library of the ptl4 plugin: soft (our own), system, or the prefix of an installed one")

if(RAILYARD_PORTALS STREQUAL soft)
  add_library(railyard_portals ALIAS railyard_softportals)
  set(extensions soft_device.cpp soft_direct.cpp)
else()
  if(NOT RAILYARD_PORTALS STREQUAL system)
    set(only_there PATHS ${RAILYARD_PORTALS} NO_DEFAULT_PATH)
  endif()
  find_path(portals_header portals4.h ${only_there} PATH_SUFFIXES include NO_CACHE)
  find_library(portals_library portals ${only_there} PATH_SUFFIXES lib lib64 NO_CACHE)
  if(NOT portals_header OR NOT portals_library)
    message(FATAL_ERROR "RAILYARD_PORTALS=${RAILYARD_PORTALS}: portals4.h or libportals is not there. "
      "Name the folder above their include/ and lib/, or use `soft`.")
  endif()
  add_library(railyard_portals INTERFACE)
  target_include_directories(railyard_portals SYSTEM INTERFACE ${portals_header})
  target_link_libraries(railyard_portals INTERFACE ${portals_library})
  set_source_files_properties(provider.cpp PROPERTIES COMPILE_DEFINITIONS PORTALS_LIBRARY="${portals_library}")
  railyard_apart(provider.cpp)
endif()

# What needs no library, so that tests can link it.
railyard_room(ptl4_protocol SOURCES codec.cpp settings.cpp LINKS railyard_wire Boost::headers)

railyard_plugin(ptl4
  SOURCES entry.cpp interface.cpp library.cpp peer.cpp peer_bulk.cpp peer_receive.cpp peer_send.cpp
          provider.cpp rail.cpp show.cpp staged.cpp ${extensions}
  LINKS railyard_ptl4_protocol railyard_platform railyard_portals Threads::Threads)
# A thread that is stuck in the library must not have its code unloaded.
target_link_options(railyard-ptl4 PRIVATE -Wl,-z,nodelete)

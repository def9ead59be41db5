find_package(Boost REQUIRED)

railyard_room(softportals
  SOURCES adapters.cpp api.cpp connection.cpp initiator.cpp interface.cpp memory.cpp target.cpp transport.cpp
  LINKS railyard_platform Boost::headers Threads::Threads)
target_include_directories(railyard_softportals PUBLIC include)

find_package(Boost REQUIRED)

# A library first, so that tests can link the codec.
railyard_room(socklnd
  SOURCES acceptor.cpp arp.cpp codec.cpp connection.cpp dialer.cpp interface.cpp link.cpp link_table.cpp
          loop.cpp ports.cpp receiver.cpp sender.cpp settings.cpp stream.cpp
  LINKS railyard_platform Boost::headers)

railyard_plugin(socket SOURCES entry.cpp LINKS railyard_socklnd)

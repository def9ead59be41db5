railyard_room(services
  SOURCES
    selftest/client.cpp selftest/load.cpp selftest/server.cpp
    stream/acceptor.cpp stream/connection.cpp stream/errors.cpp stream/inbound.cpp stream/outbound.cpp
    stream/session.cpp stream/stream.cpp
    support/pages.cpp support/random_id.cpp
  LINKS railyard_engine railyard_platform fmt::fmt Threads::Threads)

# The whole C++ API, for programs that use Railyard.
add_library(railyard::railyard ALIAS railyard_services)

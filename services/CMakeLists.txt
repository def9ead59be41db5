railyard_room(services
  SOURCES
    lst/caller.cpp lst/console.cpp lst/framework.cpp lst/kernel_load.cpp lst/listener.cpp lst/message.cpp
    lst/pattern.cpp lst/session.cpp lst/test_client.cpp lst/test_node.cpp lst/test_server.cpp
    selftest/client.cpp selftest/load.cpp selftest/plan.cpp selftest/server.cpp
    stream/acceptor.cpp stream/connection.cpp stream/errors.cpp stream/inbound.cpp stream/outbound.cpp
    stream/session.cpp stream/stream.cpp
    support/pages.cpp support/random_id.cpp
  LINKS railyard_engine railyard_platform fmt::fmt Threads::Threads)

# The whole C++ API, for programs that use Railyard.
add_library(railyard::railyard ALIAS railyard_services)

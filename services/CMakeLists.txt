find_package(nlohmann_json REQUIRED)

railyard_room(services
  SOURCES
    control/client.cpp control/listener.cpp control/metrics.cpp control/metrics_server.cpp control/server.cpp
    control/unix_socket.cpp control/views.cpp
    lst/caller.cpp lst/console.cpp lst/framework.cpp lst/kernel_load.cpp lst/listener.cpp lst/message.cpp
    lst/pattern.cpp lst/session.cpp lst/test_client.cpp lst/test_node.cpp lst/test_server.cpp
    selftest/client.cpp selftest/load.cpp selftest/plan.cpp selftest/server.cpp selftest/single_path.cpp
    stream/acceptor.cpp stream/connection.cpp stream/errors.cpp stream/inbound.cpp stream/outbound.cpp
    stream/session.cpp stream/stream.cpp
    support/json.cpp support/pages.cpp support/random_id.cpp
  LINKS railyard_engine railyard_conf railyard_platform fmt::fmt Threads::Threads)
target_link_libraries(railyard_services PRIVATE nlohmann_json::nlohmann_json)
# Optimising the library's templates would be most of this room's build time.
set_source_files_properties(support/json.cpp PROPERTIES COMPILE_OPTIONS -O1)

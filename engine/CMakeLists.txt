find_package(Boost REQUIRED)

railyard_room(engine
  SOURCES
    engine.cpp engine_config.cpp engine_lifetime.cpp engine_operator.cpp engine_status.cpp
    base/log.cpp base/timer.cpp
    counters/tally.cpp
    peers/crowding.cpp
    delivery/delivery.cpp delivery/initiator.cpp delivery/initiator_send.cpp delivery/operation.cpp
    delivery/plain.cpp delivery/reporter.cpp delivery/request.cpp delivery/target.cpp
    delivery/target_requests.cpp
    drivers/catalogue.cpp drivers/faults.cpp drivers/interface.cpp drivers/loader.cpp drivers/loopback.cpp
    drivers/stack.cpp
    memory/regions.cpp memory/word.cpp
    paths/monitor.cpp paths/monitor_timer.cpp paths/path_fold.cpp paths/path_plan.cpp paths/path_set.cpp paths/traffic.cpp
    peers/challenge.cpp peers/handshake.cpp peers/handshake_answers.cpp peers/identity.cpp peers/notices.cpp
    peers/peer.cpp peers/peer_receive.cpp peers/peer_table.cpp peers/trust.cpp
    portals/entry.cpp portals/portals.cpp
    runtime/arguments.cpp runtime/counter.cpp
    routing/buffer_pool.cpp routing/gateway.cpp routing/next_hop.cpp routing/relay.cpp routing/route_table.cpp
    routing/router.cpp routing/router_patrol.cpp
    runtime/endpoint.cpp runtime/linux_environment.cpp runtime/mailbox.cpp runtime/node.cpp runtime/runtime.cpp
    runtime/runtime_calls.cpp runtime/runtime_failure.cpp
  LINKS railyard_conf railyard_selection railyard_health railyard_platform
    Boost::headers ${CMAKE_DL_LIBS} Threads::Threads)
railyard_apart(drivers/loader.cpp runtime/linux_environment.cpp)

set(installed_plugins ${CMAKE_INSTALL_FULL_LIBDIR}/railyard)
cmake_path(RELATIVE_PATH installed_plugins BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR})
set_property(SOURCE drivers/loader.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  BOOST_DLL_USE_STD_FS RAILYARD_PLUGINS_FROM_COMMAND="${installed_plugins}")

railyard_test(engine LABEL unit
  SOURCES atomics_test.cpp delivery_test.cpp idle_peers_test.cpp managing_test.cpp model_test.cpp paths_test.cpp
    peers_test.cpp restart_test.cpp router_test.cpp routing_test.cpp service_levels_test.cpp simulation_test.cpp
    trust_test.cpp udsp_test.cpp
  LINKS railyard_sim)

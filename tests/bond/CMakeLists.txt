railyard_test(bond LABEL lab
  SOURCES node_test.cpp policy_test.cpp relay_test.cpp stack_test.cpp ${PROJECT_SOURCE_DIR}/plugins/bond-ib/relay.cpp
  LINKS railyard_bond_policy railyard_services railyard_test_support
  NEEDS railyard-socket railyard-bond-ib)

railyard_test(bond LABEL lab
  SOURCES node_test.cpp policy_test.cpp stack_test.cpp
  LINKS railyard_bond_policy railyard_services railyard_test_support
  NEEDS railyard-socket railyard-bond-ib)

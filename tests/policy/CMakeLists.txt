railyard_test(policy LABEL unit
  SOURCES policy_test.cpp preference_test.cpp
  LINKS railyard_selection railyard_health)

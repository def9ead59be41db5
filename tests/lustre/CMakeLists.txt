railyard_test(lustre LABEL lab
  SOURCES ../socket/harness.cpp recorded_kernel.cpp guard_test.cpp lst_test.cpp replay_test.cpp
  LINKS railyard_services railyard_socklnd railyard_test_support ${CMAKE_DL_LIBS}
  NEEDS railyard-socket)

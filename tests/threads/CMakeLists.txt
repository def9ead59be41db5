railyard_test(threads LABEL threads
  SOURCES atomics_test.cpp host_name_test.cpp threads_test.cpp
  LINKS railyard_engine railyard_test_support
  NEEDS railyard-socket)

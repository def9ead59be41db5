railyard_test(threads LABEL threads
  SOURCES threads_test.cpp
  LINKS railyard_engine railyard_test_support
  NEEDS railyard-socket)

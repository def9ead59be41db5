railyard_test(service_parts LABEL unit SOURCES control_test.cpp parts_test.cpp LINKS railyard_services)

railyard_test(services LABEL lab
  SOURCES selftest_test.cpp stream_test.cpp
  LINKS railyard_services railyard_test_support
  NEEDS railyard-socket)

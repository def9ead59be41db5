railyard_test(library LABEL lab
  SOURCES c_api_test.cpp out_of_memory_test.cpp
  LINKS railyard::railyard railyard_test_allocations railyard_test_support
  NEEDS railyard-socket)

railyard_test(wire LABEL unit
  SOURCES nid_range_test.cpp wire_test.cpp
  LINKS railyard_wire railyard_test_support)

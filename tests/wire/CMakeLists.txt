railyard_test(wire LABEL unit
  SOURCES nid_range_test.cpp wire_test.cpp ../socket/capture.cpp
  LINKS railyard_wire)

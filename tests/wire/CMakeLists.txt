railyard_test(wire LABEL unit
  SOURCES wire_test.cpp ../socket/capture.cpp
  LINKS railyard_wire)

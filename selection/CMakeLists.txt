railyard_room(selection
  SOURCES choice.cpp numa.cpp policy.cpp rate_meter.cpp
  LINKS railyard_wire)

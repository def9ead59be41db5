railyard_room(selection
  SOURCES choice.cpp rate_meter.cpp
  LINKS railyard_wire)

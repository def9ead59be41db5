railyard_room(wire
  SOURCES address_text.cpp error.cpp header.cpp nid.cpp
  LINKS fmt::fmt)

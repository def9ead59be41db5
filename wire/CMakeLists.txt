railyard_room(wire
  SOURCES address_text.cpp error.cpp header.cpp nid.cpp ping_buffer.cpp
  LINKS fmt::fmt)

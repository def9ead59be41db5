railyard_room(wire
  SOURCES address_text.cpp error.cpp header.cpp nid.cpp nid_range.cpp ping_buffer.cpp
  LINKS fmt::fmt)

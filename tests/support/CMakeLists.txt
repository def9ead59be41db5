railyard_room(test_support
  SOURCES network.cpp
  LINKS railyard_platform)

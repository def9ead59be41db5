railyard_room(test_support
  SOURCES capture.cpp network.cpp
  LINKS railyard_platform)
target_compile_definitions(railyard_test_support PRIVATE RAILYARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Apart, since it replaces operator new in any program that links it.
railyard_room(test_allocations SOURCES allocations.cpp)

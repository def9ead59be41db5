find_package(nlohmann_json REQUIRED)

railyard_plugin(wrapper SOURCES wrapper.cpp LINKS ${CMAKE_DL_LIBS} Threads::Threads
  DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins/wrapper)
target_include_directories(railyard-wrapper PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(railyard-wrapper PRIVATE SOCKET_PLUGIN="$<TARGET_FILE:railyard-socket>")

railyard_test(conformance LABEL lab
  SOURCES conformance_test.cpp ../cli/json_at.cpp ../cli/process.cpp
  LINKS railyard_conformance railyard_test_support nlohmann_json::nlohmann_json
  NEEDS railyard railyard-socket railyard-wrapper test_plugins)

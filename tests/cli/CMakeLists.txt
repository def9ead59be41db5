find_package(nlohmann_json REQUIRED)

railyard_test(cli LABEL lab
  SOURCES command_test.cpp json_at.cpp process.cpp transfer_test.cpp
  LINKS railyard_test_support nlohmann_json::nlohmann_json
  NEEDS railyard railyard-socket test_plugins)

railyard_test(limits LABEL lab
  SOURCES bounds_test.cpp exhaustion_test.cpp idle_test.cpp tables_test.cpp
  LINKS railyard_services railyard_sim railyard_test_allocations railyard_test_support
  NEEDS railyard-socket railyard-bond-ib)
target_compile_definitions(limits_test PRIVATE RAILYARD_PLUGINS="${RAILYARD_PLUGIN_DIRECTORY}")

add_test(NAME limits.each_row_names_tests_that_exist COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/rows_test.py)
set_tests_properties(limits.each_row_names_tests_that_exist PROPERTIES LABELS unit)

add_executable(crowd crowd.cpp)
target_link_libraries(crowd PRIVATE railyard_services)
set_target_properties(crowd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

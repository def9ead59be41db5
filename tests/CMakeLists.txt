find_package(GTest REQUIRED)
include(GoogleTest)

# railyard_test(NAME LABEL label SOURCES file... [LINKS target...] [NEEDS target...]): build/tests/NAME_test.
# Labels: unit (no network, quick), threads (also run under TSan), lab (real sockets in namespaces).
function(railyard_test name)
  cmake_parse_arguments(ARG "" "LABEL" "SOURCES;LINKS;NEEDS" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${ARG_LINKS} GTest::gmock_main)
  target_compile_definitions(${name}_test PRIVATE
    RAILYARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}" RAILYARD_BINARY_DIR="${PROJECT_BINARY_DIR}")
  # Optimising GoogleTest's macros takes longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  if(ARG_NEEDS)
    add_dependencies(${name}_test ${ARG_NEEDS})
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${ARG_LABEL} TIMEOUT 300)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

railyard_test(huge_message LABEL lab
  SOURCES huge_message_test.cpp
  LINKS railyard_services railyard_test_support
  NEEDS railyard-socket)

foreach(program adder mesh_node)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE railyard::railyard)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

# Each Python test is a test of its own for ctest, in namespaces of its own.
file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script ${scripts})
  cmake_path(GET script STEM module)
  file(STRINGS ${script} definitions REGEX "^    def test_")
  foreach(definition ${definitions})
    string(REGEX MATCH "test_[a-z0-9_]+" name "${definition}")
    add_test(NAME ${module}.${name}
      COMMAND $<TARGET_FILE:railyard> lab run -- python3 -B -m unittest ${module} -k *.${name}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${module}.${name} PROPERTIES LABELS lab TIMEOUT 300
      ENVIRONMENT "RAILYARD_BINARY_DIR=${PROJECT_BINARY_DIR};RAILYARD_SANITIZE=${RAILYARD_SANITIZE}")
  endforeach()
endforeach()

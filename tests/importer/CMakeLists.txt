# Each script drives the real command. All run in a network namespace of their own, which reaches nothing.
foreach(script cases awkward round_trip check host)
  add_test(NAME importer.${script}
    COMMAND $<TARGET_FILE:railyard> lab run -- python3 -B -m unittest ${script}_test
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(importer.${script} PROPERTIES LABELS lab TIMEOUT 300
    ENVIRONMENT "RAILYARD_BINARY_DIR=${PROJECT_BINARY_DIR}")
endforeach()

if(NOT TARGET railyard-o2ib)
  return()
endif()

railyard_test(o2ib LABEL unit SOURCES protocol_test.cpp LINKS railyard_o2ib_protocol)

# Emulation is too slow for a sanitizer on top.
if(RAILYARD_SANITIZE)
  return()
endif()

add_executable(o2ib_guest_test bond_test.cpp driver.cpp kernel_peer.cpp kernel_test.cpp node_test.cpp)
target_link_libraries(o2ib_guest_test PRIVATE
  railyard_engine railyard_o2ib_protocol railyard_test_support PkgConfig::RDMA GTest::gtest_main ${CMAKE_DL_LIBS})
target_compile_definitions(o2ib_guest_test PRIVATE RAILYARD_PLUGINS="${RAILYARD_PLUGIN_DIRECTORY}")
target_compile_options(o2ib_guest_test PRIVATE -O0)
set_target_properties(o2ib_guest_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(o2ib_guest_test railyard railyard-bond-ib railyard-o2ib railyard-socket)

# One boot for all. The guest has an empty /tmp, so it runs in the source tree, where build/ is too.
add_test(NAME o2ib_guest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND ${PROJECT_SOURCE_DIR}/lab/vmlab --timeout 900 --rails 2 --
          ${CMAKE_CURRENT_SOURCE_DIR}/guest.sh ${PROJECT_BINARY_DIR})
set_tests_properties(o2ib_guest PROPERTIES LABELS guest TIMEOUT 1200 RUN_SERIAL ON)

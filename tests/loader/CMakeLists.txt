# Plugins made from one C file: a sound one in toy/, and one for each fault in faulty/.
railyard_apart(toy_plugin.c)
set(folder ${PROJECT_BINARY_DIR}/tests/plugins)
railyard_plugin(toy SOURCES toy_plugin.c DIRECTORY ${folder}/toy)
add_custom_target(test_plugins DEPENDS railyard-toy)

foreach(fault no_symbol no_table wrong_abi short_table no_fence taken_number lustre_number needs_library)
  string(TOUPPER ${fault} macro)
  railyard_plugin(${fault} SOURCES toy_plugin.c DIRECTORY ${folder}/faulty)
  target_compile_definitions(railyard-${fault} PRIVATE ${macro})
  set_target_properties(railyard-${fault} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(test_plugins railyard-${fault})
endforeach()

# A library that is there when the plugin is linked, and on no search path when it is loaded.
add_library(toy_vendor SHARED toy_plugin.c)
target_include_directories(toy_vendor PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(toy_vendor PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(railyard-needs_library PRIVATE -Wl,--no-as-needed toy_vendor)
set_target_properties(railyard-needs_library PROPERTIES SKIP_BUILD_RPATH ON)

railyard_test(loader LABEL unit SOURCES loader_test.cpp LINKS railyard_engine NEEDS test_plugins)

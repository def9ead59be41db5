find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)

add_executable(railyard
  arguments.cpp cells.cpp checked_node.cpp cluster.cpp config_check.cpp config_convert.cpp console.cpp
  context.cpp drill.cpp each_path.cpp facts.cpp file_io.cpp input.cpp keygen.cpp lab.cpp log.cpp main.cpp
  output.cpp ping.cpp plugin_check.cpp plugin_list.cpp progress.cpp report.cpp run.cpp selftest.cpp
  supervise.cpp systemd.cpp table.cpp transfer.cpp values.cpp
  doctor/doctor.cpp doctor/firewall.cpp doctor/host.cpp
  manage/act.cpp manage/edit.cpp manage/lnetctl_shape.cpp manage/show.cpp manage/top.cpp manage/verbs.cpp
  manage/why.cpp
  op/events.cpp op/memory.cpp op/op.cpp op/words.cpp)
target_link_libraries(railyard PRIVATE
  railyard_cluster railyard_conformance railyard_drill railyard_importer
  railyard_services railyard_engine railyard_conf railyard_platform
  CLI11::CLI11 spdlog::spdlog Threads::Threads)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS RAILYARD_VERSION="${PROJECT_VERSION}")
# These run once or seldom, and optimising their libraries' templates is most of this room's build time.
set_source_files_properties(arguments.cpp log.cpp PROPERTIES COMPILE_OPTIONS -O0)

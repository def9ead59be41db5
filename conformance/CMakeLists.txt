railyard_room(conformance
  SOURCES bench.cpp check.cpp host.cpp isolation.cpp loan.cpp message.cpp record.cpp rules.cpp steps_data.cpp
          steps_faults.cpp steps_flow.cpp steps_setup.cpp trial.cpp watches.cpp
  LINKS railyard_engine railyard_conf railyard_platform)

# As one unit, the headers that its files share are parsed once.
set_target_properties(railyard_conformance PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

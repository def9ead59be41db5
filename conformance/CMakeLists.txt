railyard_room(conformance
  SOURCES bench.cpp check.cpp host.cpp isolation.cpp loan.cpp message.cpp record.cpp rules.cpp steps_data.cpp
          steps_faults.cpp steps_flow.cpp steps_setup.cpp trial.cpp watches.cpp
  LINKS railyard_engine railyard_conf railyard_platform)

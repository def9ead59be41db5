railyard_room(health
  SOURCES path_health.cpp probe_schedule.cpp
  LINKS railyard_wire)

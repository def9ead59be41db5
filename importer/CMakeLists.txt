pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

railyard_room(importer
  SOURCES adopt.cpp compare.cpp drivers.cpp gatherer.cpp ifcfg.cpp link_needs.cpp lnet_options.cpp lnetctl.cpp
          load.cpp modprobe.cpp reference.cpp shell.cpp site.cpp source.cpp stand_ins.cpp starter.cpp words.cpp
          yaml.cpp
  LINKS railyard_conf railyard_engine)
target_link_libraries(railyard_importer PRIVATE PkgConfig::YAML)

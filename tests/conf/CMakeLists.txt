railyard_test(conf LABEL unit SOURCES conf_test.cpp host_names_test.cpp write_test.cpp LINKS railyard_conf railyard_platform)

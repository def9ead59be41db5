pkg_check_modules(NETLINK REQUIRED IMPORTED_TARGET libnl-route-3.0)

railyard_room(platform
  SOURCES descriptor.cpp device.cpp host_name.cpp ip.cpp kernel_lnet.cpp link_monitor.cpp links.cpp numa.cpp poller.cpp signal.cpp sysctl.cpp
  LINKS railyard_wire PkgConfig::NETLINK)

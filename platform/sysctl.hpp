// The kernel's settings for networks. Names have slashes, which sysctl takes too, since a device's may hold a
// dot.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace railyard::platform {

/// 0 if there is no such setting.
[[nodiscard]] int read_sysctl(const std::string& name);
bool write_sysctl(const std::string& name, int value);

/// What must be set for each of several cards on one subnet to answer ARP for itself alone.
[[nodiscard]] std::map<std::string, int> changes_for_shared_subnet(const std::vector<std::string>& devices);

}  // namespace railyard::platform

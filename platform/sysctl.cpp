#include "platform/sysctl.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

namespace railyard::platform {
namespace {

std::string sysctl_of(const std::string& device, const char* setting) {
    return fmt::format("net/ipv4/conf/{}/{}", device, setting);
}

int in_effect(const std::string& device, const char* setting) {
    return std::max(read_sysctl(sysctl_of(device, setting)), read_sysctl(sysctl_of("all", setting)));
}

}  // namespace

int read_sysctl(const std::string& name) {
    int value = 0;
    std::ifstream{"/proc/sys/" + name} >> value;
    return value;
}

bool write_sysctl(const std::string& name, int value) {
    return (std::ofstream{"/proc/sys/" + name} << value << std::flush).good();
}

std::map<std::string, int> changes_for_shared_subnet(const std::vector<std::string>& devices) {
    std::map<std::string, int> changes;
    for (const std::string& device : devices) {
        // That is the other cure, which goes with a routing table for each source address.
        if (in_effect(device, "arp_filter") != 0) continue;
        if (in_effect(device, "arp_ignore") == 0) changes[sysctl_of(device, "arp_ignore")] = 1;
        if (in_effect(device, "arp_announce") < 2) changes[sysctl_of(device, "arp_announce")] = 2;
        if (in_effect(device, "rp_filter") == 1) changes[sysctl_of(device, "rp_filter")] = 2;
    }
    return changes;
}

}  // namespace railyard::platform

#include "plugins/socket/arp.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

namespace railyard::socklnd {
namespace {

/// With slashes, which sysctl takes too, since a device's name may hold a dot.
std::string name_of(const std::string& device, const char* setting) {
    return fmt::format("net/ipv4/conf/{}/{}", device, setting);
}

int read_sysctl(const std::string& name) {
    int value = 0;
    std::ifstream{"/proc/sys/" + name} >> value;
    return value;
}

bool write_sysctl(const std::string& name, int value) {
    return (std::ofstream{"/proc/sys/" + name} << value << std::flush).good();
}

int in_effect(const std::string& device, const char* setting) {
    return std::max(read_sysctl(name_of(device, setting)), read_sysctl(name_of("all", setting)));
}

std::map<std::string, int> changes_needed(const std::vector<std::string>& devices) {
    std::map<std::string, int> changes;
    for (const std::string& device : devices) {
        // That is the other cure, which goes with a routing table for each source address.
        if (in_effect(device, "arp_filter") != 0) continue;
        if (in_effect(device, "arp_ignore") == 0) changes[name_of(device, "arp_ignore")] = 1;
        if (in_effect(device, "arp_announce") < 2) changes[name_of(device, "arp_announce")] = 2;
        if (in_effect(device, "rp_filter") == 1) changes[name_of(device, "rp_filter")] = 2;
    }
    return changes;
}

}  // namespace

ArpSettings::~ArpSettings() {
    for (const auto& [name, value] : originals_) write_sysctl(name, value);
}

void ArpSettings::check(const std::vector<std::string>& devices) {
    std::string made;
    std::string left;
    for (const auto& [name, value] : changes_needed(devices)) {
        const int original = read_sysctl(name);
        const bool is_made = may_fix_ && write_sysctl(name, value);
        if (is_made) originals_.emplace(name, original);
        (is_made ? made : left) += fmt::format(" {}={}", name, value);
    }
    if (!made.empty()) loop_.log(RY_LOG_INFO, "until the node stops, fix_arp has set" + made);
    if (left.empty()) return;
    std::string names;
    for (const std::string& device : devices) names += (names.empty() ? "" : " and ") + device;
    loop_.log(
        RY_LOG_WARNING,
        fmt::format(
            "{} are on one subnet, where one card may answer ARP for all and carry all the traffic; "
            "on each such host, {}run `sysctl -w{}`",
            names,
            may_fix_ ? "as root (fix_arp was not permitted to), " : "set the tunable `fix_arp = true` or ",
            left));
}

}  // namespace railyard::socklnd

#include "plugins/socket/arp.hpp"

#include <fmt/core.h>

#include "platform/sysctl.hpp"

namespace railyard::socklnd {

using platform::read_sysctl, platform::write_sysctl;

ArpSettings::~ArpSettings() {
    for (const auto& [name, value] : originals_) write_sysctl(name, value);
}

void ArpSettings::check(const std::vector<std::string>& devices) {
    std::string made;
    std::string left;
    for (const auto& [name, value] : platform::changes_for_shared_subnet(devices)) {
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

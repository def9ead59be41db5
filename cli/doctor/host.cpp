#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/cells.hpp"
#include "cli/doctor/checks.hpp"
#include "cli/values.hpp"
#include "conf/wording.hpp"
#include "platform/device.hpp"
#include "platform/link_monitor.hpp"
#include "platform/links.hpp"
#include "platform/sysctl.hpp"

namespace railyard::cli {
namespace {

using enum Diagnosis::State;

/// A router's large buffers, at their default.
constexpr Bytes ample_locked_memory = 1_GiB;

std::string cure_for(const std::string& name, const std::string& state) {
    if (state == "absent") return conf::suggest(name, platform::interface_names());
    if (state == "drained") return fmt::format("railyard net resume --if {}", name);
    if (state == "down")
        return fmt::format("run `ip link set {} up`, and check its cable and its switch port", name);
    return fmt::format("run `ip address add ADDRESS/PREFIX dev {}`, or start its DHCP client", name);
}

struct Measured {
    std::string name;
    std::int64_t value;
};

/// The rails of one net should be alike: each that has less than the best gets a warning.
void compare_rails(const char* check, const std::string& net, const std::vector<Measured>& rails,
                   const char* unit, const std::function<std::string(const Measured&, std::int64_t)>& cure,
                   Diagnoses& into) {
    if (rails.empty()) return;
    const Measured& best = *std::ranges::max_element(rails, {}, &Measured::value);
    const std::size_t before = into.size();
    for (const Measured& rail : rails) {
        if (rail.value == best.value) continue;
        into.push_back(
            {check, warning,
             fmt::format("{} has {} {}, and {} has {}", rail.name, rail.value, unit, best.name, best.value),
             cure(rail, best.value)});
    }
    if (into.size() == before)
        into.push_back({check, ok, fmt::format("{} {} on all of {}", best.value, unit, net)});
}

void check_shared_subnet(const std::set<std::string>& devices, Diagnoses& into) {
    const std::vector<std::string> names(devices.begin(), devices.end());
    std::string settings;
    for (const auto& [name, value] : platform::changes_for_shared_subnet(names))
        settings += fmt::format(" {}={}", name, value);
    if (settings.empty())
        return into.push_back(
            {"arp", ok, conf::join(names) + " share a subnet, and each answers for itself"});
    into.push_back(
        {"arp", failed,
         conf::join(names) + " share a subnet, and the ARP or reverse-path settings let one carry all",
         fmt::format("run `sysctl -w{}`, or set the tunable `fix_arp = true`", settings)});
}

}  // namespace

void check_links(const Json& interfaces, Diagnoses& into) {
    for (const Json& each : interfaces.list()) {
        const std::string& name = each["name"].text();
        const std::string& state = each["state"].text();
        if (state == "up") {
            into.push_back({"link", ok, fmt::format("{} is up as {}", name, each["nid"].text())});
        } else {
            into.push_back({"link", failed, fmt::format("{} is {}", name, state), cure_for(name, state)});
        }
    }
}

void check_devices(const Json& interfaces, Diagnoses& into) {
    const platform::LinkMonitor host = platform::LinkMonitor::create().value();
    std::map<std::string, std::vector<Measured>> mtus;
    std::map<std::string, std::vector<Measured>> speeds;
    std::set<std::set<std::string>> subnets;
    for (const Json& each : interfaces.list()) {
        if (const auto speed = static_cast<std::int64_t>(each["speed_mbit_per_s"].number()); speed > 0)
            speeds[each["net"].text()].push_back({each["name"].text(), speed});
        const platform::InterfaceState state = host.find(each["name"].text());
        if (state.index == 0) continue;
        mtus[each["net"].text()].push_back({state.device, platform::mtu(state.device)});
        std::vector<std::string> sharing = host.neighbours(state);
        if (sharing.empty() || !state.address || state.address->family() != AF_INET) continue;
        sharing.push_back(state.device);
        subnets.emplace(sharing.begin(), sharing.end());
    }
    for (const auto& [net, rails] : mtus) {
        compare_rails(
            "mtu", net, rails, "bytes",
            [](const Measured& rail, std::int64_t best) {
                return fmt::format("if its switch and peers allow, run `ip link set {} mtu {}`", rail.name,
                                   best);
            },
            into);
    }
    for (const auto& [net, rails] : speeds) {
        compare_rails(
            "speed", net, rails, "Mbit/s",
            [](const Measured& rail, std::int64_t) {
                return fmt::format(
                    "if they should be alike, check the cable, and what `ethtool {}` says was negotiated",
                    rail.name);
            },
            into);
    }
    for (const auto& devices : subnets) check_shared_subnet(devices, into);
    if (subnets.empty()) into.push_back({"arp", ok, "no rail shares its subnet with another device"});
}

void check_locked_memory(const Json& interfaces, Diagnoses& into) {
    const auto is_rdma = [](const Json& each) { return each["net"].text().starts_with("o2ib"); };
    if (std::ranges::none_of(interfaces.list(), is_rdma))
        return into.push_back({"memlock", ok, "no net needs locked memory"});
    rlimit limit{};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_cur >= ample_locked_memory.count() || ::geteuid() == 0)
        return into.push_back({"memlock", ok, "RDMA may lock enough memory"});
    into.push_back(
        {"memlock", warning, fmt::format("RDMA may lock only {}", show_size(Bytes{limit.rlim_cur})),
         "put `* - memlock unlimited` in /etc/security/limits.conf, or LimitMEMLOCK=infinity in the unit"});
}

}  // namespace railyard::cli

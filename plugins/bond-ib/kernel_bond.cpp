#include "plugins/bond-ib/kernel_bond.hpp"

#include <fmt/core.h>
#include <linux/if_bonding.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "plugins/bond-ib/netlink.hpp"

namespace railyard::bond {
namespace {

constexpr int most_vlan_tags = 2;
/// Doubts that are no further apart than the first, for as long as the second, get one warning.
constexpr Duration doubt_gap = 1s, doubt_patience = 3s;

const char* name_of_mode(unsigned mode) {
    constexpr std::array names{"balance-rr", "active-backup", "balance-xor", "broadcast",
                               "802.3ad",    "balance-tlb",   "balance-alb"};
    return mode < names.size() ? names.at(mode) : "unknown";
}

/// Some RoCE adapters take over the bond of their own two ports, and appear as one device such as
/// mlx5_bond_0.
bool is_bonded_by_its_adapter(const std::string& slave) {
    std::error_code none;
    return std::ranges::any_of(
        std::filesystem::directory_iterator{"/sys/class/net/" + slave + "/device/infiniband", none},
        [](const auto& entry) {
            return entry.path().filename().string().find("_bond") != std::string::npos;
        });
}

}  // namespace

int bond_under(const platform::LinkMonitor& monitor, std::string_view interface) {
    auto device = monitor.devices().find(monitor.find(interface).index);
    // A parent in another namespace has an index that means nothing here, so this might go round.
    for (int depth = 0;
         depth < most_vlan_tags && device != monitor.devices().end() && !device->second.bonding; ++depth)
        device = monitor.devices().find(device->second.vlan_parent);
    return device != monitor.devices().end() && device->second.bonding ? device->first : 0;
}

KernelBond::KernelBond(const ry_host& host, const ry_start& start, const ry_offer& offer,
                       platform::LinkMonitor monitor)
    : Bond{host, start, *offer.inner, std::move(monitor), 1},
      dev_failover_{dev_failover(start, *offer.inner)},
      index_{bond_under(Bond::monitor(), name())},
      active_{KernelBond::view().active},
      last_carrier_{active_} {
    if (auto objection = objection_to_mode()) throw Failure{*std::move(objection)};
    if (offer.entry != nullptr) compare_with(Settings::read(name(), offer.entry));
    if (index_ != 0 && dev_failover_ == false) {
        log(RY_LOG_WARNING,
            "`dev_failover` is off, so RDMA stays on its adapter when this bond changes its active slave; "
            "remove the setting to follow the bond");
    }
    relay().start(0, name(), start).value();
    if (!active_.empty()) record(active_, "the kernel's bond had chosen it", RY_LOG_INFO);
}

void KernelBond::compare_with(const Settings& written) const {
    if (index_ == 0) {
        return log(
            RY_LOG_WARNING,
            "its [[bond]] has no `address`, and the kernel has no such bond; add one for Railyard to run it");
    }
    std::vector<std::string> slaves;
    for (const Slave& slave : KernelBond::view().slaves) slaves.push_back(slave.name);
    const bool agrees = (written.slaves.empty() || std::ranges::is_permutation(slaves, written.slaves)) &&
                        (!written.subnet || monitor().find(name()).address == written.subnet->address);
    log(agrees ? RY_LOG_INFO : RY_LOG_WARNING,
        fmt::format("the kernel runs this bond over {}, so its [[bond]] has no effect{}", join(slaves),
                    agrees ? "" : "; the two differ in their slaves or address"));
}

std::optional<platform::LinkMonitor::Bonding> KernelBond::bonding() const {
    const auto device = monitor().devices().find(index_);
    return device != monitor().devices().end() ? device->second.bonding : std::nullopt;
}

std::optional<Error> KernelBond::objection_to_mode() const {
    const auto bond = bonding();
    if (!bond || !dev_failover_ || bond->mode == BOND_MODE_ACTIVEBACKUP) return std::nullopt;
    const auto is_offloaded = [](const Slave& slave) { return is_bonded_by_its_adapter(slave.name); };
    const bool can_be_offloaded = bond->mode == BOND_MODE_XOR || bond->mode == BOND_MODE_8023AD;
    if (can_be_offloaded && std::ranges::any_of(KernelBond::view().slaves, is_offloaded)) return std::nullopt;
    return Error{Errc::bad_config,
                 fmt::format("bond '{}' is in mode {} ({}), which cannot carry RDMA", name(),
                             name_of_mode(bond->mode), bond->mode),
                 "use mode active-backup (1); or, to use all ports at once, drop the bond and list its "
                 "slaves on the net"};
}

void KernelBond::describe(ry_ni_info& info) const {
    info = relay().info();
    if (is_refused_) info.state = std::min(info.state, RY_NI_DOWN);
}

Bond::View KernelBond::view() const {
    const auto bond = bonding();
    if (!bond) return {};
    View seen{"kernel", name_of_mode(bond->mode)};
    for (const auto& [index, device] : monitor().devices()) {
        if (device.master != index_) continue;
        const bool is_up = monitor().find(device.name).is_up;
        seen.slaves.push_back({device.name, is_up ? "up" : "down", is_up});
        if (index == bond->active_slave) seen.active = device.name;
    }
    return seen;
}

bool KernelBond::work(bool has_news) {
    if (!has_news) return false;
    index_ = bond_under(monitor(), name());
    const auto objection = objection_to_mode();
    if (std::exchange(is_refused_, objection.has_value()) != is_refused_) {
        if (objection) log(RY_LOG_ERROR, objection->to_string());
        relay().report_change();
    }
    follow();
    return true;
}

void KernelBond::follow() {
    const std::string active = view().active;
    if (active == active_) return;
    record(active, cause_of_change(active),
           active == asked_for_ && !active.empty() ? RY_LOG_INFO : RY_LOG_WARNING);
    active_ = active;
    asked_for_.clear();
    if (!active.empty() && std::exchange(last_carrier_, active) != active && dev_failover_ == true)
        relay().follow_address();
}

std::string KernelBond::cause_of_change(const std::string& to) const {
    if (!to.empty() && to == asked_for_) return asked_because_;
    if (!active_.empty() && !monitor().find(active_).is_up) return active_ + " lost its carrier";
    return "the kernel's bond chose so";
}

/// Its slaves may share one hardware address, so a probe from a passive one would mislead the switches.
void KernelBond::doubt(const ry_process& peer) {
    if (now() - std::exchange(last_doubt_, now()) > doubt_gap) doubted_since_ = now();
    if (active_.empty() || doubted_since_ > now() - doubt_patience) return;
    doubted_since_ = never;
    log(RY_LOG_WARNING, fmt::format("{} does not answer; if {} passes nothing, only the bond's "
                                    "`arp_interval` or the command `switch` will leave it",
                                    wire::from_abi(peer.nid).to_string(wire::assigned_net_types()), active_));
}

void KernelBond::check_switchable() const {
    const auto bond = bonding();
    // That changes nothing, and shows now if we lack the right: the switch itself may have to wait.
    if (bond && bond->mode == BOND_MODE_ACTIVEBACKUP)
        return Netlink{}.set_active_slave(index_, bond->active_slave);
    throw Failure{{Errc::invalid_argument,
                   "this is not a bond in mode active-backup, so it has no slave to switch to"}};
}

void KernelBond::activate(const std::string& slave, const std::string& cause) {
    Netlink{}.set_active_slave(index_, monitor().find(slave).index);
    asked_for_ = slave;
    asked_because_ = cause;
    // At once, so that no message is sent on the old adapter meanwhile.
    monitor().update().value();
    follow();
}

}  // namespace railyard::bond

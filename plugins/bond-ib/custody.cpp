#include "plugins/bond-ib/custody.hpp"

#include <fmt/core.h>
#include <linux/ip.h>
#include <net/if.h>
#include <sys/un.h>

#include <algorithm>
#include <array>

namespace railyard::bond {
namespace {

/// Without the first, a passive slave answers ARP for the address. Without the second, taking the address
/// away takes those along that were added to its subnet later.
constexpr std::array<unsigned, 2> needed_sysctls{IPV4_DEVCONF_ARP_IGNORE, IPV4_DEVCONF_PROMOTE_SECONDARIES};

bool is_same(const Netlink::Assignment& a, const Netlink::Assignment& b) {
    return a.index == b.index && a.address == b.address && a.prefix_bits == b.prefix_bits &&
           a.label == b.label;
}

/// A slave may have vanished, and the rest must still be put back.
void do_what_can_be_done(const auto& work) {
    try {
        work();
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch)
    }
}

}  // namespace

std::string label_of(const std::string& slave, const std::string& bond) {
    constexpr std::size_t longest = IFNAMSIZ - 1;
    return slave.size() + 2 > longest ? slave : (slave + ":" + bond).substr(0, longest);
}

platform::Descriptor lock_address(const platform::IpAddress& address) {
    platform::Descriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    // An abstract name, which like the address belongs to the network namespace.
    sockaddr_un name{AF_UNIX, {}};
    const std::size_t length =
        ("railyard/bond/" + address.to_string()).copy(name.sun_path + 1, sizeof name.sun_path - 1);
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    if (socket && ::bind(socket.get(), reinterpret_cast<sockaddr*>(&name), size) == 0) return socket;
    if (errno != EADDRINUSE) throw Failure{platform::system_error("cannot lock the bond's address")};
    return {};
}

Custody::Custody(platform::Descriptor lock, std::string bond, const Settings& settings, Subnet subnet,
                 platform::LinkMonitor& monitor)
    : lock_{std::move(lock)},
      bond_{std::move(bond)},
      settings_{settings},
      subnet_{subnet},
      monitor_{monitor} {
    monitor_.update().value();
    for (const Assignment& found : monitor_.assignments()) vet(found);
}

void Custody::vet(const Assignment& found) {
    const auto device = monitor_.devices().find(found.index);
    if (device == monitor_.devices().end()) return;
    const std::string& name = device->second.name;
    const bool is_on_slave = std::ranges::count(settings_.slaves, name) != 0;
    const bool has_our_label = is_on_slave && found.label == label_of(name, bond_);
    if (found.address == subnet_.address) {
        if (!is_on_slave) {
            throw Failure{{Errc::address_in_use,
                           fmt::format("the bond's address {} is on {}, which is none of its slaves",
                                       found.address.to_string(), name),
                           "remove it there, or give the bond another"}};
        }
        if (!has_our_label) original_ = found;
    } else if (has_our_label && found.label == name) {
        throw Failure{{Errc::bad_config,
                       fmt::format("the slave {} has the address {}, and a name too long for an alias", name,
                                   found.address.to_string()),
                       "remove that address, or give the device a name of at most 13 characters"}};
    } else if (has_our_label) {
        if (!lock_address(found.address)) {
            throw Failure{{Errc::address_in_use,
                           fmt::format("another node runs a bond with the address {} as {}",
                                       found.address.to_string(), found.label),
                           "give this bond that address, or a name that begins differently"}};
        }
        leftovers_.push_back(found);
    }
}

Custody::~Custody() {
    do_what_can_be_done([&] {
        monitor_.update().value();
        remove_all_but(original_);
        if (original_ && !monitor_.is_local(subnet_.address)) netlink_.add(*original_);
    });
    for (const auto& entry : switched_on_) {
        for (const unsigned key : entry.second)
            do_what_can_be_done([&] { netlink_.set(entry.first, key, 0); });
    }
}

void Custody::prepare(int device) {
    if (device == 0 || switched_on_.contains(device)) return;
    for (const unsigned key : needed_sysctls) {
        if (netlink_.setting(device, key) != 0) continue;
        netlink_.set(device, key, 1);
        switched_on_[device].push_back(key);
    }
    switched_on_.try_emplace(device);
}

void Custody::remove_all_but(const std::optional<Assignment>& kept) {
    for (const Assignment& leftover : std::exchange(leftovers_, {})) netlink_.remove(leftover);
    for (const Assignment& found : monitor_.assignments()) {
        const auto device = monitor_.devices().find(found.index);
        if (found.address == subnet_.address && !(kept && is_same(found, *kept)) &&
            device != monitor_.devices().end() &&
            std::ranges::count(settings_.slaves, device->second.name) != 0) {
            netlink_.remove(found);
        }
    }
    monitor_.update().value();
}

void Custody::place(SlaveIndex slave) {
    std::erase_if(switched_on_, [&](const auto& entry) { return !monitor_.devices().contains(entry.first); });
    for (const std::string& name : settings_.slaves) prepare(monitor_.find(name).index);
    const std::string& name = settings_.slaves[slave];
    const Assignment wanted{monitor_.find(name).index, subnet_.address, subnet_.prefix_bits,
                            label_of(name, bond_)};
    // In this order, no driver on this host sees the address twice, and tries to listen on it twice.
    remove_all_but(wanted);
    const auto is_wanted = [&](const Assignment& found) { return is_same(found, wanted); };
    if (wanted.index == 0 || std::ranges::any_of(monitor_.assignments(), is_wanted)) return;
    netlink_.add(wanted);
    monitor_.update().value();
}

}  // namespace railyard::bond

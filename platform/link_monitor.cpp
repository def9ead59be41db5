#include "platform/link_monitor.hpp"

#include <linux/if.h>
#include <netlink/attr.h>
#include <netlink/cache.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>

#include <algorithm>
#include <tuple>

#include "wire/nid.hpp"

namespace railyard::platform {
namespace {

constexpr int events_per_update = 256;

Error netlink_error(int code) {
    return {Errc::system,
            std::string{"cannot follow the host's interfaces by netlink: "} + nl_geterror(code)};
}

bool is_up(unsigned flags) {
    constexpr unsigned all = IFF_UP | IFF_RUNNING | IFF_LOWER_UP;
    return (flags & all) == all;
}

HardwareAddress bytes_of(const nl_addr* address) {
    if (address == nullptr) return {};
    const auto* first = static_cast<const std::uint8_t*>(nl_addr_get_binary_addr(address));
    return {first, first + nl_addr_get_len(address)};
}

bool is_of_type(rtnl_link* link, std::string_view type) {
    return rtnl_link_get_type(link) != nullptr && rtnl_link_get_type(link) == type;
}

/// libnl 3.7 does not decode these.
std::optional<LinkMonitor::Bonding> bonding_in(nlmsghdr* header) {
    const auto inside = [](const nlattr* nest, int type) {
        return nest != nullptr ? nla_find(static_cast<nlattr*>(nla_data(nest)), nla_len(nest), type)
                               : nullptr;
    };
    const nlattr* info = nlmsg_find_attr(header, sizeof(ifinfomsg), IFLA_LINKINFO);
    const nlattr* kind = inside(info, IFLA_INFO_KIND);
    if (kind == nullptr || nla_strcmp(kind, "bond") != 0) return std::nullopt;
    const nlattr* mode = inside(inside(info, IFLA_INFO_DATA), IFLA_BOND_MODE);
    const nlattr* active = inside(inside(info, IFLA_INFO_DATA), IFLA_BOND_ACTIVE_SLAVE);
    if (mode == nullptr) return std::nullopt;
    return LinkMonitor::Bonding{nla_get_u8(mode), active != nullptr ? nla_get_s32(active) : 0};
}

}  // namespace

bool Subnet::holds(const IpAddress& other) const {
    return wire::same_subnet(Nid{Net{}, address.bytes()}, Nid{Net{}, other.bytes()}, prefix_bits);
}

void LinkMonitor::Free::operator()(nl_sock* socket) const noexcept { nl_socket_free(socket); }

Result<LinkMonitor::Socket> LinkMonitor::connect() {
    Socket socket{nl_socket_alloc()};
    const int code = socket ? nl_connect(socket.get(), NETLINK_ROUTE) : -NLE_NOMEM;
    // libnl has no code for these.
    if (code == -NLE_FAILURE && (errno == EMFILE || errno == ENFILE))
        return system_error("cannot open netlink");
    if (code < 0) return netlink_error(code);
    return socket;
}

Result<LinkMonitor> LinkMonitor::create() {
    auto socket = connect();
    if (!socket) return socket.error();
    nl_socket_disable_seq_check(socket->get());
    int code =
        nl_socket_add_memberships(socket->get(), RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR, 0);
    if (code >= 0) code = nl_socket_set_nonblocking(socket->get());
    if (code < 0) return netlink_error(code);
    LinkMonitor monitor{std::move(*socket)};
    if (auto read = monitor.update(); !read) return read.error();
    return monitor;
}

int LinkMonitor::descriptor() const { return nl_socket_get_fd(events_.get()); }

int LinkMonitor::on_message(nl_msg* message, void* self) {
    nl_msg_parse(
        message, [](nl_object* object, void* to) { static_cast<LinkMonitor*>(to)->apply(object); }, self);
    nlmsghdr* header = nlmsg_hdr(message);
    if (const auto bonding = header->nlmsg_type == RTM_NEWLINK ? bonding_in(header) : std::nullopt) {
        auto& devices = static_cast<LinkMonitor*>(self)->devices_;
        const auto device = devices.find(static_cast<const ifinfomsg*>(nlmsg_data(header))->ifi_index);
        if (device != devices.end()) device->second.bonding = bonding;
    }
    return NL_OK;
}

Result<void> LinkMonitor::update() {
    nl_socket_modify_cb(events_.get(), NL_CB_VALID, NL_CB_CUSTOM, on_message, this);
    const std::unique_ptr<nl_cb, void (*)(nl_cb*)> callbacks{nl_socket_get_cb(events_.get()), nl_cb_put};
    // After a loss, empty the queue: what is in it is older than what read_everything() will find.
    for (int count = 0; count < events_per_update || is_stale_; ++count) {
        const int code = nl_recvmsgs_report(events_.get(), callbacks.get());
        if (code == 0 || code == -NLE_AGAIN) break;
        if (code < 0) is_stale_ = true;
        if (code < 0 && code != -NLE_NOMEM) break;  // That is libnl's name for ENOBUFS.
    }
    return is_stale_ ? read_everything() : Result<void>{};
}

Result<void> LinkMonitor::read_everything() {
    auto socket = connect();
    if (!socket) return socket.error();
    nl_cache* links = nullptr;
    nl_cache* addresses = nullptr;
    int code = rtnl_link_alloc_cache(socket->get(), AF_UNSPEC, &links);
    if (code >= 0) code = rtnl_addr_alloc_cache(socket->get(), &addresses);
    using OwnedCache = std::unique_ptr<nl_cache, void (*)(nl_cache*)>;
    const OwnedCache own_links{links, nl_cache_free}, own_addresses{addresses, nl_cache_free};
    if (code >= 0) {
        devices_.clear();
        assignments_.clear();
        for (nl_cache* cache : {links, addresses}) {
            for (nl_object* object = nl_cache_get_first(cache); object; object = nl_cache_get_next(object))
                apply(object);
        }
        code = read_bonds(**socket);
        is_stale_ = code < 0;
    }
    return code < 0 ? netlink_error(code) : Result<void>{};
}

int LinkMonitor::read_bonds(nl_sock& socket) {
    std::vector<int> bonds;
    for (const auto& [index, device] : devices_) {
        if (device.bonding) bonds.push_back(index);
    }
    nl_socket_disable_auto_ack(&socket);
    nl_socket_disable_seq_check(&socket);
    nl_socket_modify_cb(&socket, NL_CB_VALID, NL_CB_CUSTOM, on_message, this);
    for (const int index : bonds) {
        ifinfomsg request{};
        request.ifi_index = index;
        int code = nl_send_simple(&socket, RTM_GETLINK, 0, &request, sizeof request);
        if (code >= 0) code = nl_recvmsgs_default(&socket);
        if (code < 0 && code != -NLE_NODEV) return code;
    }
    return 0;
}

void LinkMonitor::apply(nl_object* object) {
    const int type = nl_object_get_msgtype(object);
    if (type == RTM_NEWLINK || type == RTM_DELLINK) apply_link(object, type == RTM_NEWLINK);
    if (type == RTM_NEWADDR || type == RTM_DELADDR) apply_address(object, type == RTM_NEWADDR);
}

void LinkMonitor::apply_link(nl_object* object, bool exists) {
    auto* link = reinterpret_cast<rtnl_link*>(object);
    const int index = rtnl_link_get_ifindex(link);
    const char* name = rtnl_link_get_name(link);
    // A bridge reports a port that leaves it as a deleted link, with itself as the master.
    const bool is_about_port = rtnl_link_get_family(link) == AF_BRIDGE && rtnl_link_get_type(link) == nullptr;
    if (name == nullptr || is_about_port) return;
    if (exists) {
        devices_[index] = {.name = name,
                           .flags = rtnl_link_get_flags(link),
                           .master = rtnl_link_get_master(link),
                           .vlan_parent = is_of_type(link, "vlan") ? rtnl_link_get_link(link) : 0,
                           .hardware_type = static_cast<std::uint16_t>(rtnl_link_get_arptype(link)),
                           .hardware = bytes_of(rtnl_link_get_addr(link)),
                           .broadcast = bytes_of(rtnl_link_get_broadcast(link)),
                           .bonding = is_of_type(link, "bond") ? std::optional{Bonding{}} : std::nullopt};
    } else {
        devices_.erase(index);
        std::erase_if(assignments_, [&](const Assignment& known) { return known.index == index; });
    }
}

void LinkMonitor::apply_address(nl_object* object, bool exists) {
    auto* entry = reinterpret_cast<rtnl_addr*>(object);
    const int family = rtnl_addr_get_family(entry);
    const nl_addr* local = rtnl_addr_get_local(entry);
    if (local == nullptr || (family != AF_INET && family != AF_INET6)) return;
    const char* label = rtnl_addr_get_label(entry);
    Assignment assignment{
        rtnl_addr_get_ifindex(entry),
        IpAddress{{static_cast<const std::uint8_t*>(nl_addr_get_binary_addr(local)), nl_addr_get_len(local)}},
        static_cast<unsigned>(rtnl_addr_get_prefixlen(entry)),
        label != nullptr ? label : "",
        rtnl_addr_get_scope(entry) == RT_SCOPE_LINK,
        rtnl_addr_get_flags(entry),
        rtnl_addr_get_create_time(entry)};
    // A NID has no zone, a tentative address cannot be bound, and a temporary one is not meant to be known.
    const bool is_unfit =
        family == AF_INET6 &&
        (assignment.is_link_local || (assignment.flags & (IFA_F_TENTATIVE | IFA_F_TEMPORARY)) != 0);
    const auto known = std::ranges::find_if(assignments_, [&](const Assignment& other) {
        return other.index == assignment.index && other.address == assignment.address &&
               other.prefix_bits == assignment.prefix_bits;
    });
    if (!exists || is_unfit) {
        if (known != assignments_.end()) assignments_.erase(known);
    } else if (known != assignments_.end()) {
        *known = std::move(assignment);
    } else {
        assignments_.push_back(std::move(assignment));
    }
}

bool LinkMonitor::Assignment::is_better_than(const Assignment& other) const {
    const auto rank = [](const Assignment& of) {
        // IPv4's link-local addresses stand in for a lease that has not come.
        return std::tuple{of.is_link_local, of.address.family() == AF_INET6,
                          (of.flags & IFA_F_DEPRECATED) != 0};
    };
    if (rank(*this) != rank(other) || address.family() == AF_INET) return rank(*this) < rank(other);
    // The kernel lists IPv6 addresses newest first, but a restart must not change the NID.
    const auto age = [](const Assignment& of) {
        return std::pair{(of.flags & IFA_F_PERMANENT) == 0, of.created};
    };
    if (age(*this) != age(other)) return age(*this) < age(other);
    return std::ranges::lexicographical_compare(address.bytes(), other.address.bytes());
}

InterfaceState LinkMonitor::find(std::string_view name, int family) const {
    const std::string_view parent = name.substr(0, name.find(':'));
    const auto device =
        std::ranges::find_if(devices_, [&](const auto& entry) { return entry.second.name == parent; });
    if (device == devices_.end()) return {};
    InterfaceState state{device->first, device->second.name, is_up(device->second.flags)};
    const Assignment* chosen = nullptr;
    for (const Assignment& known : assignments_) {
        const bool fits = known.index == state.index &&
                          (known.label.empty() ? parent : known.label) == name &&
                          (family == AF_UNSPEC || family == known.address.family());
        if (fits && (chosen == nullptr || known.is_better_than(*chosen))) chosen = &known;
    }
    if (chosen != nullptr) {
        state.address = chosen->address;
        state.prefix_bits = chosen->prefix_bits;
    }
    return state;
}

std::string LinkMonitor::first_usable(int family) const {
    for (const auto& [index, device] : devices_) {
        if ((device.flags & IFF_LOOPBACK) == 0 && is_up(device.flags) && find(device.name, family).address)
            return device.name;
    }
    return {};
}

std::vector<std::string> LinkMonitor::neighbours(const InterfaceState& interface) const {
    std::vector<std::string> names;
    if (!interface.address) return names;
    const Subnet own{*interface.address, interface.prefix_bits};
    for (const auto& [index, device] : devices_) {
        const auto shares_subnet = [&, at = index](const Assignment& known) {
            return known.index == at && own.holds(known.address);
        };
        if (index != interface.index && (device.flags & IFF_LOOPBACK) == 0 &&
            std::ranges::any_of(assignments_, shares_subnet)) {
            names.push_back(device.name);
        }
    }
    return names;
}

std::vector<Subnet> LinkMonitor::other_subnets(const InterfaceState& interface) const {
    std::vector<Subnet> subnets;
    for (const Assignment& known : assignments_) {
        if (known.index != interface.index && !known.is_link_local && interface.address &&
            known.address.family() == interface.address->family()) {
            subnets.push_back({known.address, known.prefix_bits});
        }
    }
    return subnets;
}

bool LinkMonitor::is_local(const IpAddress& address) const {
    return std::ranges::find(assignments_, address, &Assignment::address) != assignments_.end();
}

}  // namespace railyard::platform

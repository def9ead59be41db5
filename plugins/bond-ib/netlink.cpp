#include "plugins/bond-ib/netlink.hpp"

#include <fmt/core.h>
#include <linux/if_link.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/link/inet.h>
#include <netlink/route/route.h>

#include "plugins/bond-ib/settings.hpp"

namespace railyard::bond {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void need(int code, std::string_view doing) {
    if (code >= 0) return;
    const bool is_refused = code == -NLE_PERM || code == -NLE_NOACCESS;
    throw Failure{{is_refused ? Errc::not_permitted : Errc::system,
                   fmt::format("cannot {}: {}", doing, nl_geterror(code)),
                   is_refused ? "run as root, or grant CAP_NET_ADMIN and CAP_NET_RAW" : ""}};
}

template <typename T>
Owned<T> own(T* made, void (*release)(T*)) {
    if (made == nullptr) need(-NLE_NOMEM, "make a netlink request");
    return {made, release};
}

Owned<nl_addr> to_netlink(const platform::IpAddress& address) {
    return own(nl_addr_build(AF_INET, address.bytes().data(), address.bytes().size()), nl_addr_put);
}

/// 0.0.0.0 for anything but IPv4.
platform::IpAddress from_netlink(const nl_addr* address) {
    if (address == nullptr || nl_addr_get_len(address) != 4) return {};
    return platform::IpAddress{{static_cast<const std::uint8_t*>(nl_addr_get_binary_addr(address)), 4}};
}

Owned<rtnl_addr> request_for(const Netlink::Assignment& assignment) {
    const auto local = to_netlink(assignment.address);
    auto request = own(rtnl_addr_alloc(), rtnl_addr_put);
    rtnl_addr_set_ifindex(request.get(), assignment.index);
    rtnl_addr_set_local(request.get(), local.get());
    rtnl_addr_set_prefixlen(request.get(), static_cast<int>(assignment.prefix_bits));
    rtnl_addr_set_label(request.get(), assignment.label.c_str());
    return request;
}

Owned<rtnl_link> fetch_link(nl_sock& socket, int device) {
    rtnl_link* link = nullptr;
    need(rtnl_link_get_kernel(&socket, device, nullptr, &link), "read a slave's settings");
    return {link, rtnl_link_put};
}

}  // namespace

Netlink::Netlink() : socket_{own(nl_socket_alloc(), nl_socket_free)} {
    need(nl_connect(socket_.get(), NETLINK_ROUTE), "open a netlink socket");
}

void Netlink::add(const Assignment& assignment, const platform::IpAddress& broadcast) {
    const auto request = request_for(assignment);
    if (broadcast != platform::IpAddress{})
        rtnl_addr_set_broadcast(request.get(), to_netlink(broadcast).get());
    need(rtnl_addr_add(socket_.get(), request.get(), 0),
         fmt::format("put {} on {}", assignment.address.to_string(), assignment.label));
}

platform::IpAddress Netlink::broadcast_of(const Assignment& assignment) {
    nl_cache* cache = nullptr;
    need(rtnl_addr_alloc_cache(socket_.get(), &cache), "read the host's addresses");
    const auto owner = own(cache, nl_cache_free);
    for (nl_object* object = nl_cache_get_first(cache); object; object = nl_cache_get_next(object)) {
        auto* entry = reinterpret_cast<rtnl_addr*>(object);
        if (rtnl_addr_get_ifindex(entry) == assignment.index &&
            from_netlink(rtnl_addr_get_local(entry)) == assignment.address)
            return from_netlink(rtnl_addr_get_broadcast(entry));
    }
    return {};
}

bool Netlink::has_routes_by(const Assignment& assignment, bool is_last) {
    nl_cache* cache = nullptr;
    need(rtnl_route_alloc_cache(socket_.get(), AF_INET, 0, &cache), "read the host's routes");
    const auto owner = own(cache, nl_cache_free);
    const Subnet subnet{assignment.address, assignment.prefix_bits};
    for (nl_object* object = nl_cache_get_first(cache); object; object = nl_cache_get_next(object)) {
        auto* route = reinterpret_cast<rtnl_route*>(object);
        if (rtnl_route_get_protocol(route) == RTPROT_KERNEL) continue;
        if (from_netlink(rtnl_route_get_pref_src(route)) == assignment.address) return true;
        for (int index = 0; index < rtnl_route_get_nnexthops(route); ++index) {
            rtnl_nexthop* hop = rtnl_route_nexthop_n(route, index);
            if (rtnl_route_nh_get_ifindex(hop) == assignment.index &&
                (is_last || subnet.holds(from_netlink(rtnl_route_nh_get_gateway(hop))))) {
                return true;
            }
        }
    }
    return false;
}

void Netlink::remove(const Assignment& assignment) {
    const int code = rtnl_addr_delete(socket_.get(), request_for(assignment).get(), 0);
    if (code != -NLE_NOADDR && code != -NLE_NODEV)
        need(code, fmt::format("take {} from {}", assignment.address.to_string(), assignment.label));
}

std::uint32_t Netlink::setting(int device, unsigned key) {
    std::uint32_t value = 0;
    need(rtnl_link_inet_get_conf(fetch_link(*socket_, device).get(), key, &value), "read a slave's settings");
    return value;
}

void Netlink::set(int device, unsigned key, std::uint32_t value) {
    const auto change = own(rtnl_link_alloc(), rtnl_link_put);
    need(rtnl_link_inet_set_conf(change.get(), key, value), "change a slave's settings");
    need(rtnl_link_change(socket_.get(), fetch_link(*socket_, device).get(), change.get(), 0),
         "change a slave's settings");
}

void Netlink::set_active_slave(int bond, int slave) {
    // libnl 3.7 has no call for this.
    auto message = own(nlmsg_alloc_simple(RTM_NEWLINK, 0), nlmsg_free);
    ifinfomsg header{};
    header.ifi_index = bond;
    nlmsg_append(message.get(), &header, sizeof header, NLMSG_ALIGNTO);
    nlattr* info = nla_nest_start(message.get(), IFLA_LINKINFO);
    nla_put_string(message.get(), IFLA_INFO_KIND, "bond");
    nlattr* data = nla_nest_start(message.get(), IFLA_INFO_DATA);
    nla_put_u32(message.get(), IFLA_BOND_ACTIVE_SLAVE, static_cast<std::uint32_t>(slave));
    nla_nest_end(message.get(), data);
    nla_nest_end(message.get(), info);
    need(nl_send_sync(socket_.get(), message.release()), "change the bond's active slave");
}

}  // namespace railyard::bond

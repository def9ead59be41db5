#include "conf/routes.hpp"

#include <fmt/core.h>

#include "conf/ranges.hpp"
#include "conf/wording.hpp"
#include "wire/nid.hpp"

namespace railyard::conf {
namespace {

[[noreturn]] void refuse_route(const RouteConfig& route, std::string cause, std::string cure) {
    throw Failure{bad_config(route.place, std::move(cause), std::move(cure))};
}

std::vector<Net> nets_of(const RouteConfig& route, NetTypes types) {
    const wire::NidRange range = parse_range("net", route.net, route.place, types).value();
    const auto nets = range.list_nets(max_routes);
    if (!range.names_nets() || !nets) {
        refuse_route(route,
                     fmt::format("`net` = {} does not name 1 to {} nets", quote(route.net), max_routes),
                     "write a net, such as tcp2, or a range, such as o2ib[1-3]");
    }
    return *nets;
}

std::vector<Nid> gateways_of(const RouteConfig& route, NetTypes types, std::size_t most) {
    if (const auto address = Address::parse(route.gateway, types)) {
        if (Nid::parse(route.gateway, types)) return address->nids;
        refuse_route(route, quote(route.gateway) + " is not a NID",
                     "give each gateway one NID, with a blank between gateways; a PID goes in `pid`");
    }
    const auto gateways = parse_range("gateway", route.gateway, route.place, types)->list_nids(most);
    if (!gateways) {
        refuse_route(route,
                     fmt::format("`gateway` = {} does not name 1 to {} NIDs", quote(route.gateway), most),
                     "write a NID, or a range with no * and no subnet, such as 198.18.0.[10-14/2]@tcp");
    }
    return *gateways;
}

}  // namespace

Result<std::vector<Route>> parse_routes(const RouteConfig& written, NetTypes types) try {
    if (written.hops == 0) refuse_route(written, "`hops` is 0, which is out of range", "use 1 to 255");
    if (written.pid == Pid::automatic)
        refuse_route(written, "this gateway has PID 0", "use the PID that it prints");
    const std::vector<Net> nets = nets_of(written, types);
    const std::vector<Nid> gateways = gateways_of(written, types, max_routes / nets.size());
    std::vector<Route> routes;
    for (const Net net : nets) {
        for (const Nid& gateway : gateways) {
            if (net.type == wire::loopback_type || gateway.net().type == wire::loopback_type) {
                refuse_route(written, "no route leads to or through net lo", "remove it");
            }
            if (gateway.net() == net) {
                refuse_route(written,
                             fmt::format("gateway {} is on net {}, which it should lead to",
                                         gateway.to_string(types), net.to_string(types)),
                             "name the gateway by its NID on one of this node's nets");
            }
            routes.push_back({net, {gateway, written.pid}, written.hops, written.priority, written.place});
        }
    }
    return routes;
} catch (const Failure& failure) {
    return failure.error();
}

}  // namespace railyard::conf

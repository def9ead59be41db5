// Sites with routers, for scenarios.
#pragma once

#include "tests/engine/scenario.hpp"
#include "tests/sim/flow.hpp"

namespace railyard::sim {

inline constexpr Net near_net{2, 0};
inline constexpr Net far_net{2, 1};
inline constexpr Net third_net{2, 2};
/// So that what a node does not read stays in the router.
inline constexpr DriverSpec tight_sockets{.connection = {.buffer = 16_KiB}};

/// Rail 0 is the near net, and rail 1 the far one.
inline Layout two_nets(Rate near = 100_mbit, Rate far = 100_mbit) {
    return {.rails = {{.rate = near, .net = near_net}, {.rate = far, .net = far_net}}};
}

/// A host on one side of two_nets(), with a route through each of the first routers.
inline HostSpec end_on(unsigned rail, unsigned routers = 1, HostSpec spec = {}) {
    spec.rails = {rail};
    for (unsigned router = 1; router <= routers; ++router)
        spec.config.routes.push_back(route_to(rail == 0 ? far_net : near_net, two_nets(), rail, router));
    return spec;
}

inline HostSpec forwarder(HostSpec spec = {}) {
    spec.config.forwarding = true;
    return spec;
}

inline HostSpec without_extensions() { return {.config = {.extensions = false}}; }
/// What a kernel does: it knows no extension, and holds each sender to its credits.
inline HostSpec kernel_router() {
    return forwarder({.config = {.extensions = false, .peer_buffer_credits = 8}});
}

inline RouterStatus router_of(const Host& host) { return host.status().router; }

inline RouteStatus route_through(const Host& host, const Host& gateway) {
    for (const RouteStatus& route : host.status().routes) {
        if (gateway.has_had(route.gateway.nid)) return route;
    }
    throw std::logic_error{"there is no such route"};
}

/// The share of a flow that passes through the router in the next while.
inline double share_of(const Host& router, Flow& flow, Duration time = 100ms) {
    const Bytes forwarded = router_of(router).bytes_forwarded;
    const Bytes delivered = flow.delivered();
    flow.run_for(time);
    return static_cast<double>((router_of(router).bytes_forwarded - forwarded).count()) /
           static_cast<double>((flow.delivered() - delivered).count());
}

}  // namespace railyard::sim

// The state that all parts of one engine share. It belongs to the node's loop.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "engine/base/log.hpp"
#include "engine/base/random.hpp"
#include "engine/delivery/plain.hpp"
#include "engine/limits.hpp"
#include "engine/memory/locality.hpp"
#include "engine/paths/traffic.hpp"
#include "engine/peers/identity.hpp"
#include "engine/peers/peer_table.hpp"
#include "engine/portals/portals.hpp"
#include "engine/routing/route_table.hpp"
#include "engine/routing/router.hpp"
#include "selection/rate_cap.hpp"

namespace railyard::engine {

struct Core {
    Core(Config its_config, const Limits& its_limits, LogSink sink, TimePoint start, std::uint64_t seed)
        : config{std::move(its_config)},
          limits{its_limits},
          now{start},
          random{seed},
          log{std::move(sink), now} {}

    /// Counts a message that is ignored.
    ry_verdict drop() {
        ++counters.messages_dropped;
        return RY_CONSUMED;
    }

    [[nodiscard]] bool is_on(Net net) const {
        return std::ranges::find(interfaces, net, &Interface::net) != interfaces.end();
    }

    [[nodiscard]] selection::RateCap& cap(Priority priority) {
        return caps[static_cast<std::size_t>(priority)];
    }

    [[nodiscard]] std::uint32_t crowding() const { return limits.crowding(peers.count()); }

    /// Our terms, for the ping buffer of a reply or a push.
    [[nodiscard]] wire::Trailer trailer(Incarnation yours, wire::Tag tag) const {
        return {.atomics = limits.offers_atomics,
                .never_dial = config.dial_only,
                .mine = self.incarnation(),
                .yours = yours,
                .tag = tag,
                .window = limits.window,
                .transfers = limits.transfers_per_peer,
                .hold_time = limits.hold_time * crowding()};
    }

    Config config;
    const Limits limits;
    std::vector<NetType> net_types;

    TimePoint now;  ///< Read once a turn.
    Random random;
    Log log;
    TimerQueue timers;
    Deadlines deadlines{timers};
    Counters counters;
    std::vector<Notification> outbox;

    Identity self{config, random.next()};
    TimePoint nids_changed_at = long_ago;
    Interfaces interfaces;
    std::vector<wire::UdspRule> udsp;
    Duration fence_time{};  ///< The longest that any driver needs.
    Regions regions{interfaces};
    Locality locality;
    Portals portals{regions, timers, now};
    Traffic traffic{counters};
    Candidates candidates;
    std::array<selection::RateCap, 2> caps;

    Pool<Operation> operations;
    Pool<Request> requests;
    Pool<Delivery> deliveries;
    Pool<Transfer> transfers;
    List<Target> deferring_targets;

    Plain plain{*this};
    Buckets<Request, ByHandle, 1024> plain_requests;
    std::uint64_t last_handle = 0;

    Trust trust{*this};
    PeerTable peers{*this};
    List<Peer> awake;
    RouteTable routes{*this};
    Router router{*this};
};

}  // namespace railyard::engine

// A local interface, one NID of a peer, and perhaps a gateway between them. Health and rate belong to it.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "engine/base/timer.hpp"
#include "engine/drivers/interface.hpp"
#include "engine/paths/transit.hpp"
#include "health/crawl.hpp"
#include "health/path_health.hpp"
#include "health/probe_schedule.hpp"
#include "health/stall_detector.hpp"
#include "selection/policy.hpp"
#include "selection/rate_meter.hpp"
#include "selection/round_trip.hpp"
#include "wire/extension.hpp"
#include "wire/nid.hpp"

namespace railyard::engine {

class Peer;
struct Riding;

/// Unique among one peer's paths. It finds nothing once the path is gone.
enum class PathId : std::uint32_t { none = 0 };

enum class Role : std::uint8_t {
    preferred,
    standby,       ///< It crosses subnets or is a detour, and is tried only while no preferred path works.
    answers_only,  ///< The peer has chosen it; we would not.
};

/// A request, as the path that carries it sees it. Its Link<Queued> is its place on that path.
struct Flight : Link<> {
    Path* path = nullptr;
    Bytes weight;  ///< What it puts on the wire, in either direction.
    TimePoint sent_at{};
    TimePoint trial_ends = never;  ///< If it only tries a slow path out: when to send it elsewhere.
    std::uint8_t attempts = 0;
    bool was_alone = false;
};

/// Numbers that came by a path and have ended, but have not been reported.
struct Debt {
    wire::Seq low = std::numeric_limits<wire::Seq>::max();
    wire::Seq high = 0;
    std::uint32_t requests = 0;
    Bytes bytes;
    bool is_due = false;
    bool needs_answer = false;  ///< Send a PROGRESS even if it says nothing new.
};

/// LNet's credits of one interface, or of one next hop. Its Link<Queued> says that some have come back.
struct Credits : Link<> {
    void take() { most_in_use = std::max(most_in_use, ++in_use); }

    std::uint32_t in_use = 0;
    std::uint32_t most_in_use = 0;
    List<Path> waiting;  ///< For a credit or, at a next hop, for room in the driver.
};

/// Messages on their way to the driver.
struct Outbox {
    List<Transit> control;
    List<Transit> data;
    std::uint32_t control_count = 0;  ///< Here or with the driver.
    std::uint32_t data_count = 0;     ///< Likewise.
    std::uint32_t data_queued = 0;    ///< Here alone.
    std::uint32_t transits = 0;       ///< Of any kind. The path outlives them.
    std::uint32_t relays = 0;         ///< Other nodes' messages, which this one forwards.
    std::uint32_t plain_relays = 0;   ///< Those of them that nobody would send again.
    Bytes relayed;                    ///< The size of all.
};

/// Its Link<Queued> is its place among the paths to flush, or among those that wait for a credit.
/// A routed path rides on the direct one to its gateway: it shares that one's link and credits, and leaves
/// the repair of the link to it.
struct Path : Link<>, Link<Riding> {
    Path(Peer& of_peer, PathId its_id, Interface& by, const ry_process& from, const ry_process& to,
         std::uint64_t secret)
        : peer{&of_peer},
          id{its_id},
          interface{by},
          local{from},
          dest{to},
          link{to, 0},
          meter{by.speed()},
          nonce_key{secret} {}

    [[nodiscard]] Nid remote() const { return wire::from_abi(dest.nid); }
    [[nodiscard]] bool is_blamed() const {
        return health.state() == PathState::suspect || health.state() == PathState::down;
    }
    /// Either end, or the gateway, keeps the net for probes and notices.
    [[nodiscard]] bool is_for_health() const {
        return interface.is_for_health() || is_kept_by_peer || (hop != nullptr && hop->is_kept_by_peer);
    }
    [[nodiscard]] bool can_work() const { return health.is_up() && !is_for_health(); }
    /// Its route, or the way to its gateway, is not up. It is not even probed then.
    [[nodiscard]] bool is_barred() const {
        return is_routed && (!has_route || hop == nullptr || hop->is_blamed());
    }
    /// Whether the next hop is a Railyard node.
    [[nodiscard]] bool is_extended() const { return (link.flags & RY_LINK_EXTENDED) != 0; }
    /// 0 is no limit, for both.
    [[nodiscard]] std::uint32_t peer_credit_limit() const {
        return is_extended() ? interface.info().extended_peer_credits : interface.info().peer_credits;
    }
    [[nodiscard]] std::uint32_t interface_credit_limit() const {
        return is_extended() ? interface.info().extended_credits : interface.info().credits;
    }
    /// How long it may make no progress with the work that it has.
    [[nodiscard]] Duration patience() const {
        const Bytes oldest = flights.empty() ? Bytes{} : flights.front().weight;
        const Duration expected = meter.time_for(oldest);
        return health::patience(
            crawl.is_on() ? expected : std::min(expected, health::Crawl::longest_expected),
            round_trip.value(), is_routed);
    }

    /// A nonce is the time of sending in disguise, so any number of probes can be under way with no record.
    [[nodiscard]] std::uint64_t nonce(TimePoint now) const {
        return static_cast<std::uint64_t>(now.time_since_epoch().count()) ^ nonce_key;
    }
    /// When the probe with that nonce left, if it is one of this path's that still proves anything.
    [[nodiscard]] std::optional<TimePoint> time_of(std::uint64_t nonce, TimePoint now) const {
        const TimePoint left{Duration{static_cast<Duration::rep>(nonce ^ nonce_key)}};
        return left >= nonces_valid_from && left <= now ? std::optional{left} : std::nullopt;
    }

    Peer* peer;  ///< Null once the path is retired.
    PathId id;
    Role role = Role::answers_only;
    selection::Preference preference;
    std::uint32_t rank = 0;  ///< By preference, then role. Work goes to the lowest that is up.
    Interface& interface;
    ry_process local;
    ry_process dest;
    ry_link link;                           ///< To the next hop.
    std::shared_ptr<Credits> peer_credits;  ///< Shared by the paths to one next hop.

    bool is_kept_by_peer = false;  ///< For health traffic.
    bool is_routed = false;
    bool has_route = false;  ///< It was made for a route that is up.
    Path* hop = nullptr;     ///< If it is routed: what it rides on, until that is retired.
    List<Path, Riding> riders;
    TimePoint last_carried = long_ago;  ///< A rider's message, or a relay.
    TimePoint last_watched = long_ago;
    TimePoint last_plain = long_ago;  ///< Such a message, in or out, if nobody would send it again.

    Outbox outbox;
    Debt debt;

    List<Flight> flights;  ///< Oldest first.
    Bytes outstanding;
    selection::RateMeter meter;
    selection::RoundTrip round_trip;
    TimePoint last_boarded = long_ago;
    TimePoint newest_landed = long_ago;  ///< When the latest of the answered requests was sent.
    TimePoint stuck_since = never;       ///< If it is routed, and its requests have since been sent again.

    health::PathHealth health;
    health::StallDetector stall;
    health::Crawl crawl;
    health::ProbeSchedule probes;
    std::uint64_t nonce_key;
    TimePoint nonces_valid_from{};
    TimePoint last_heard = long_ago;     ///< Any message.
    TimePoint last_answered = long_ago;  ///< An answer to a request or a probe of ours.
    TimePoint last_queried = long_ago;
    std::uint64_t moved_when_queried = 0;
    Bytes total_when_queried;    ///< `sent` and `received` together.
    std::uint64_t messages = 0;  ///< Sent or received since it was queried.
    TimePoint last_reset_sent = long_ago;

    Bytes sent;
    Bytes received;
    std::vector<PathChange> changes;
    std::string failure;  ///< The latest, whether or not it changed the state.
};

}  // namespace railyard::engine

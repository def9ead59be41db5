// The monitor's answers to events. Its answers to the passing of time are in monitor_timer.cpp.
#include "engine/paths/monitor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/core.hpp"

namespace railyard::engine {
namespace {

constexpr Duration interest_time = 3s;
constexpr std::size_t changes_kept = 8;
/// A message up to this size measures the round trip, not the rate.
constexpr Bytes small_message = 4_KiB;
/// A blamed path that is heard after this long has most likely been repaired.
constexpr Duration sign_of_repair = 20ms;
/// How long a link may still hold a message that nobody would send again.
constexpr Duration plain_memory = 10s;
constexpr Duration call_on_one_path = 250ms;

}  // namespace

Monitor::Monitor(Peer& peer) : peer_{peer}, timer_{peer.core.timers, this, Calling<&Monitor::check>{}} {}

void Monitor::board(Flight& flight, Path& path) {
    const TimePoint now = peer_.core.now;
    flight.path = &path;
    flight.sent_at = path.last_boarded = now;
    flight.was_alone = path.flights.empty();
    if (flight.attempts < std::numeric_limits<std::uint8_t>::max()) ++flight.attempts;
    move_to(path.flights, flight);
    path.outstanding += flight.weight;
    if (path.hop != nullptr && peer_.is_plain) path.hop->last_plain = now;
    if (!flight.was_alone) return;
    path.meter.start(now);
    path.stall.progress(now);
    timer_.set_by(std::min(path.stall.doubt_begins(path.patience()), flight.trial_ends));
}

void Monitor::land(Flight& flight) {
    if (flight.path == nullptr) {
        leave(flight);
        return;
    }
    Path& path = *flight.path;
    const TimePoint now = peer_.core.now;
    if (flight.attempts == 1) {
        path.round_trip.measured(now - flight.sent_at, flight.was_alone && flight.weight <= small_message);
        path.meter.delivered(flight.weight, path.outstanding, path.round_trip.value(), now);
    } else {
        path.meter.spoil(now);
        // The far side may only be slow. If so, every request would be copied, and none would measure it.
        if (path.stuck_since != never) path.meter.missed(flight.weight, now - path.stuck_since);
    }
    path.stuck_since = never;
    path.stall.progress(now);
    path.last_answered = now;
    path.newest_landed = std::max(path.newest_landed, flight.sent_at);
    remove(flight);
    // The next request may be smaller than the one that the timer was set for.
    if (!path.flights.empty())
        timer_.set_by(path.stall.doubt_begins(health::patience({}, path.round_trip.value())));
}

void Monitor::remove(Flight& flight) {
    if (flight.path != nullptr) std::exchange(flight.path, nullptr)->outstanding -= flight.weight;
    leave(flight);
}

void Monitor::heard(Path& path) {
    const TimePoint now = peer_.core.now;
    if (path.is_blamed() && now - path.last_heard >= sign_of_repair) [[unlikely]] {
        path.probes.forgive();
        look_again();
    }
    if (path.last_heard == long_ago) [[unlikely]] {
        if (PeerNid* known = peer_.find_nid(path.remote())) known->was_heard = true;
    }
    peer_.last_heard = path.last_heard = now;
    path.probes.heard();
}

void Monitor::answered(Path& path, TimePoint sent, bool is_proof) {
    const TimePoint now = peer_.core.now;
    path.round_trip.measured(now - sent, path.flights.empty());
    path.probes.answered(now);
    path.last_answered = now;
    peer_.wake();
    look_again();
    if (!is_proof || path.role == Role::answers_only || !path.interface.is_up() || path.is_barred()) return;
    const PathState before = path.health.state();
    path.health.answered(!peer_.paths.has_other_up(path), now);
    record(path, before, "it answers probes");
}

void Monitor::link_failed(Path& path, ry_note_kind how, std::string_view cause) {
    if (how == RY_NOTE_IDLE) {
        if (!path.health.is_up() || !path.flights.empty() || peer_.gateway != nullptr) return;
        // With no link to break, a restart would go unnoticed until new work had left. So work probes first.
        path.health.lapse();
        interest_until_ = long_ago;
        return look_again();
    }
    if (how == RY_NOTE_ERRORS) {
        if (path.health.is_up() && peer_.paths.has_other_up(path)) blame(path, PathState::suspect, cause);
        return;
    }
    if (how == RY_NOTE_REFUSED) {
        path.probes.refused(peer_.core.now);
    } else {
        path.probes.lost();
    }
    if (path.role == Role::answers_only) return;
    // A link that closes may mean that the peer has ended. Dialling again will tell.
    if (peer_.is_extended() && path.health.state() != PathState::down) take_interest();
    blame(path, PathState::down, cause);
}

void Monitor::interface_changed(const Interface& interface) {
    for (const auto& path : peer_.paths) {
        if (&path->interface != &interface) continue;
        if (interface.is_up()) {
            path->probes.hurry();
        } else {
            redial(*path, fmt::format("{} is {}", interface.name(), describe(interface.state())));
        }
    }
    look_again();
}

void Monitor::peer_reports(const Nid& nid, bool is_up) {
    for (const auto& path : peer_.paths) {
        if (path->remote() != nid || path->role == Role::answers_only) continue;
        if (!is_up && path->health.is_up()) {
            redial(*path, "the peer says that its interface is down");
        } else if (is_up && !path->health.is_up()) {
            path->probes.hurry();
        }
    }
    look_again();
}

void Monitor::route_is(Path& path, const Route& route) {
    const bool is_up = route.state == PathState::up;
    if (is_up != std::exchange(path.has_route, is_up) && is_up) path.probes.hurry();
    if (!is_up && (path.health.is_up() || route.state == PathState::down))
        blame(path, PathState::down, route.trouble);
}

void Monitor::compare_paths() {
    const TimePoint now = peer_.core.now;
    const auto witnesses = std::ranges::count(peer_.paths, now, &Path::last_answered);
    if (witnesses == 0) return;
    for (const auto& path : peer_.paths) {
        if (path->flights.empty() || path->stall.since() == now ||
            (witnesses == 1 && path->last_answered == now)) {
            continue;
        }
        const Duration patience = path->patience();
        path->stall.witness(now, patience);
        if (!path->stall.is_overdue(patience) || !peer_.paths.has_other_up(*path)) continue;
        path->meter.missed(path->flights.front().weight, patience);
        blame(*path, PathState::suspect,
              fmt::format("nothing was acknowledged for {} ms, while another path answered",
                          (now - path->stall.since()) / 1ms));
    }
}

void Monitor::set_aside(Path& path) {
    evacuate(path);
    path.health.lapse();
}

void Monitor::take_interest() {
    const TimePoint now = peer_.core.now;
    if (interest_until_ <= now) {
        one_path_until_ = long_ago;
        look_again();
    }
    interest_until_ = now + interest_time;
}

void Monitor::keep_in_touch() {
    const TimePoint now = peer_.core.now;
    if (needed_until_ <= now) peer_.handshake.begin();
    needed_until_ = now + interest_time;
    peer_.last_used = now;
}

/// Nobody else can open a way to a node that only dials.
bool Monitor::is_needed() const {
    return peer_.core.now < needed_until_ || (peer_.gateway != nullptr && peer_.core.config.dial_only);
}

void Monitor::carries(Path& path) {
    path.last_carried = peer_.core.now;
    timer_.set_by(path.last_carried + carrier_check_interval);
    keep_in_touch();
}

void Monitor::call() {
    if (!is_interested()) one_path_until_ = peer_.core.now + call_on_one_path;
    peer_.handshake.refresh();
}

std::uint32_t Monitor::its_crowding() const {
    const Limits& limits = peer_.core.limits;
    const Duration::rep claimed = peer_.terms().hold_time / Limits{}.hold_time;
    return static_cast<std::uint32_t>(std::clamp<Duration::rep>(claimed, 1, limits.crowding(limits.peers)));
}

std::uint32_t Monitor::crowding() const { return std::max(its_crowding(), peer_.core.crowding()); }

void Monitor::hurry() {
    for (const auto& path : peer_.paths) path->probes.hurry();
    look_again();
}

void Monitor::look_again() { timer_.set_by(peer_.core.now); }

std::string Monitor::trouble() const {
    if (peer_.paths.has_any_up()) return {};
    std::string text;
    bool has_path = false;
    bool is_alive = false;
    for (const auto& path : peer_.paths) {
        if (path->role == Role::answers_only) continue;
        if (path->is_for_health()) {
            is_alive = is_alive || (path->health.is_up() && peer_.core.now - path->last_heard < 1s);
            continue;
        }
        has_path = true;
        const Interface& interface = path->interface;
        if (interface.is_up() && path->health.state() == PathState::unproved) continue;
        text += fmt::format("{}{} to {}{}: {}", text.empty() ? "" : "; ", interface.name(),
                            path->remote().to_string(peer_.core.net_types), way_of(*path),
                            interface.is_up() ? path->failure : "the interface is down");
    }
    if (is_alive) return text + (text.empty() ? "" : "; ") + "it answers on the health net alone";
    return has_path ? text : "no interface of this node has an address of the kind that it has";
}

bool Monitor::is_refusing() const {
    return !peer_.paths.has_any_up() && std::ranges::any_of(peer_.paths, [&](const auto& path) {
        return path->probes.is_refusing(peer_.core.now);
    });
}

void Monitor::blame(Path& path, PathState to, std::string_view evidence) {
    const PathState before = path.health.state();
    path.health.blame(to, peer_.core.now);
    path.nonces_valid_from = peer_.core.now;
    path.stuck_since = never;
    path.failure = evidence;
    if (before == PathState::up) {
        ++peer_.core.counters.paths_blamed;
        if (!path.flights.empty()) take_interest();
    }
    record(path, before, evidence);
    evacuate(path);
    if (peer_.paths.has_other_up(path)) peer_.core.traffic.recall_relays(path);
    blame_riders(path, to, evidence);
    if (peer_.gateway != nullptr) peer_.core.routes.review_soon();
    look_again();
}

void Monitor::blame_riders(Path& hop, PathState to, std::string_view evidence) {
    for (Path& rider : hop.riders) {
        if (rider.role == Role::answers_only) continue;
        rider.probes.lost();
        rider.peer->monitor.blame(rider, to, fmt::format("at its gateway, {}", evidence));
    }
}

/// A kernel drops all of a link's connections when one closes, and what they hold cannot be sent again. Nor
/// can a plain message that only passes through.
bool Monitor::may_close(const Path& path) const {
    return !peer_.is_plain && !path.is_routed && path.outbox.plain_relays == 0 &&
           peer_.core.now - path.last_plain >= plain_memory;
}

std::string Monitor::way_of(const Path& path) const {
    return path.is_routed ? " through " + wire::from_abi(path.link.peer).to_string(peer_.core.net_types) : "";
}

void Monitor::redial(Path& path, std::string_view evidence) {
    const bool closes = may_close(path);
    if (closes) path.interface.reset_link_soon(path.link.peer);
    path.probes.redialled();
    if (path.role != Role::answers_only) blame(path, closes ? PathState::down : PathState::suspect, evidence);
}

void Monitor::record(Path& path, PathState from, std::string_view evidence) {
    const PathState to = path.health.state();
    if (to == from) return;
    Core& core = peer_.core;
    if (path.changes.size() == changes_kept) path.changes.erase(path.changes.begin());
    path.changes.push_back({core.now, to, std::string{evidence}});

    if (to == PathState::up) {
        for (Path& rider : path.riders) {
            rider.probes.hurry();
            rider.peer->monitor.look_again();
        }
        if (peer_.gateway != nullptr) core.routes.review_soon();
    }

    LogLevel level = LogLevel::debug;
    if (from == PathState::up) level = LogLevel::warning;
    if (to == PathState::up && path.health.hold_down() > Duration::zero()) level = LogLevel::info;
    core.log.write(level, fmt::format("path {} to {}{} is {}: {}", path.interface.name(),
                                      wire::from_abi(path.dest).to_string(core.net_types), way_of(path),
                                      describe(to), evidence));
}

void Monitor::evacuate(Path& path) {
    while (!path.flights.empty()) peer_.initiator.reroute(path.flights.front());
}

}  // namespace railyard::engine

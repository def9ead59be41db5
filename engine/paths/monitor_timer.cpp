// The monitor's answers to the passing of time. Each check sets the timer for when it next needs to run.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/core.hpp"
#include "engine/paths/monitor.hpp"

namespace railyard::engine {
namespace {

constexpr Duration probe_interval_in_doubt = 10ms;
/// A dial-only node looks after every path, since its peers cannot.
constexpr Duration keep_alive_interval = 1s;
/// How often the health net is asked whether a peer that cannot be reached is alive.
constexpr Duration cut_off_interval = 250ms;
constexpr Duration quiet_wait = 2s;
constexpr Duration first_resend = 200ms;
/// A sound TCP connection may be silent for this long.
constexpr Duration delayed_ack_time = 45ms;
constexpr int most_resend_doublings = 4;
constexpr int most_cap_doublings = 8;
/// Bytes are moving if there are more than the headers of the messages, probes among them, can account for.
constexpr Bytes movement = 4_KiB;
constexpr std::uint64_t most_header_bytes = 256;
/// The bytes that move may be the peer's own messages, so they excuse a request only for so long.
constexpr int most_excused = 8;
constexpr Duration barred_interval = 200ms;
/// However crowded the peer, a failed path is tried every 5 s.
constexpr std::uint32_t most_slack = 25;

bool may_dial(const Path& path) { return (path.link.flags & RY_LINK_NO_DIAL) == 0; }

std::optional<Duration> shorter(std::optional<Duration> a, std::optional<Duration> b) {
    return a && b ? std::min(a, b) : std::max(a, b);
}

/// Notes what the link has moved since it was last asked. Says whether that is more than headers.
bool take_movement(Path& path, std::uint64_t moved_bytes, TimePoint now) {
    const std::uint64_t before = std::exchange(path.moved_when_queried, moved_bytes);
    const Bytes moved{moved_bytes >= before ? moved_bytes - before : moved_bytes};  // A new link starts at 0.
    const Bytes payload = moved - std::min(moved, Bytes{std::exchange(path.messages, 0) * most_header_bytes});
    const Bytes total = path.sent + path.received;
    const Bytes begun = total - std::exchange(path.total_when_queried, total);
    if (!path.flights.empty()) path.crawl.look(payload, begun, path.flights.front().sent_at, now);
    path.last_queried = now;
    return payload > movement;
}

/// Dialling anew loses what is half sent. So a slow or lossy link gets longer each time that was in vain.
Duration longest_silence(const Path& path, Duration redial_after) {
    const int attempts = path.flights.empty() ? 0 : path.flights.front().attempts;
    return redial_after * 3 / 4 * (1 << std::clamp(attempts - 2, 0, most_resend_doublings));
}

/// How long a request may go unanswered. The cap goes on doubling, in case a low rate is true after all.
Duration resend_limit(const Path& path, const Flight& flight) {
    const auto limit_for = [&](Duration transfer, int most_doublings) {
        return std::max(first_resend, 4 * (transfer + path.round_trip.value())) *
               (1 << std::min(flight.attempts - 1, most_doublings));
    };
    const Duration by_rate = limit_for(path.outstanding / path.meter.rate(), most_resend_doublings);
    if (path.crawl.is_on()) return by_rate;
    return std::min(by_rate, limit_for(health::Crawl::longest_expected, most_cap_doublings));
}

}  // namespace

bool Monitor::may_redial(const Path& path) const {
    return path.is_extended() && may_dial(path) && may_close(path);
}

bool Monitor::wants_paths() const { return is_interested() || peer_.handshake.interval(); }

void Monitor::check() {
    if (peer_.paths.is_folded() && wants_paths()) peer_.unfold();
    for (const auto& path : peer_.paths) {
        if (!path->interface.is_up() || path->role == Role::answers_only) continue;
        check_trial(*path);
        check_suspect(*path);
        check_link(*path);
        check_carrier(*path);
        check_proof(*path);
    }
    const auto witness = witness_interval();
    const Path* only = nullptr;
    if (peer_.core.now < one_path_until_ && peer_.handshake.is_urgent()) {
        only = peer_.paths.liveliest();
        timer_.set_by(one_path_until_);
    }
    for (const auto& path : peer_.paths) {
        if (only == nullptr || only == path.get()) probe_if_due(*path, probe_interval(*path, witness));
    }
    if (all_nids_refuse()) peer_.has_ended(Errc::peer_refused);
    warn_if_cut_off();
}

/// A path that has never been up fails quietly, so a mistyped address would otherwise wait in silence.
void Monitor::warn_if_cut_off() {
    Core& core = peer_.core;
    if (peer_.paths.has_any_up() || !peer_.initiator.has_work()) {
        cut_off_since_ = never;
        has_warned_ = false;
        return;
    }
    cut_off_since_ = std::min(cut_off_since_, core.now);
    if (core.now < cut_off_since_ + quiet_wait) {
        timer_.set_by(cut_off_since_ + quiet_wait);
    } else if (!std::exchange(has_warned_, true)) {
        const std::string why = trouble();
        core.log.write(LogLevel::warning,
                       fmt::format("still waiting for {}: {}", peer_.id().to_string(core.net_types),
                                   why.empty() ? "its host answers, but it does not" : why));
    }
}

void Monitor::check_trial(Path& path) {
    if (path.flights.empty()) return;
    Flight& oldest = path.flights.front();
    if (oldest.trial_ends > peer_.core.now) {
        timer_.set_by(oldest.trial_ends);
        return;
    }
    path.meter.missed(oldest.weight, peer_.core.now - oldest.sent_at);
    peer_.initiator.reroute(oldest);
}

/// A probe proves only its own connection. Another of the link's may still be in TCP's back-off.
void Monitor::check_suspect(Path& path) {
    if (path.health.state() != PathState::suspect || path.last_answered != peer_.core.now ||
        !may_redial(path))
        return;
    const auto silent_ns = path.interface.query(path.link.peer).silent_ns;
    if (silent_ns != RY_NEVER && Duration{silent_ns} > delayed_ack_time + path.patience()) {
        redial(path, "it answers probes, but one of its connections is stuck");
    }
}

/// Asks the driver about a link that has owed an answer for long, and never waits out TCP's back-off.
void Monitor::check_link(Path& path) {
    const TimePoint now = peer_.core.now;
    const TimePoint waiting_since = std::min(path.probes.waiting_since().value_or(never),
                                             path.flights.empty() ? never : path.flights.front().sent_at);
    if (waiting_since == never || !is_interested()) return;
    const Duration limit = path.probes.redial_after(path.round_trip.value());
    const TimePoint due = std::max(waiting_since, path.last_queried) + limit;
    timer_.set_by(due > now ? due : now + limit);
    if (due > now) return;
    if (path.is_routed) {
        // The driver knows only the first hop, and other peers' bytes move there too.
        path.last_queried = now;
        if (!path.flights.empty()) resend_if_stuck(path, now - path.stall.since() < first_resend);
        return;
    }

    const ry_link_facts facts = path.interface.query(path.link.peer);
    const bool is_moving = take_movement(path, facts.moved_bytes, now);
    const Duration silence =
        facts.silent_ns == RY_NEVER ? probe_for_silence(path) : Duration{facts.silent_ns};
    if (silence >= longest_silence(path, limit) && may_dial(path) &&
        (may_close(path) || peer_.paths.has_other_up(path))) {
        redial(path, fmt::format("the peer's host has not answered for {} ms", (now - waiting_since) / 1ms));
    } else if (!path.flights.empty()) {
        resend_if_stuck(path, is_moving);
    }
}

/// Where the driver cannot tell, only an unanswered probe shows silence: a large message takes its time.
Duration Monitor::probe_for_silence(Path& path) {
    const TimePoint now = peer_.core.now;
    if (const auto asked = path.probes.waiting_since()) return now - *asked;
    peer_.handshake.probe(path);
    path.probes.sent(now);
    return Duration::zero();
}

void Monitor::check_carrier(Path& path) {
    const TimePoint now = peer_.core.now;
    if (path.last_carried == long_ago || path.is_blamed()) return;
    if (now >= path.last_watched + carrier_check_interval) {
        path.last_watched = now;
        const auto silent_ns = path.interface.query(path.link.peer).silent_ns;
        const Duration silence = silent_ns == RY_NEVER ? Duration::zero() : Duration{silent_ns};
        const Duration round_trip = path.round_trip.value();
        const bool is_dead = silence >= path.probes.redial_after(round_trip) * 3 / 4 && path.health.is_up();
        if (is_dead || (silence > delayed_ack_time + health::patience({}, round_trip) &&
                        peer_.paths.has_other_up(path))) {
            const std::string evidence =
                fmt::format("the peer's host has not answered for {} ms", silence / 1ms);
            return is_dead && may_dial(path) ? redial(path, evidence)
                                             : blame(path, PathState::suspect, evidence);
        }
        if (silence == Duration::zero() && path.outbox.relays == 0 &&
            now - path.last_carried >= carrier_watch_time) {
            path.last_carried = long_ago;
            return;
        }
    }
    timer_.set_by(path.last_watched + carrier_check_interval);
}

/// The path answers, yet a request gets nowhere: a router dropped it, or its answer is stuck at the peer.
void Monitor::resend_if_stuck(Path& path, bool is_moving) {
    const TimePoint now = peer_.core.now;
    const bool is_crawling = path.crawl.is_on();
    const auto is_stuck = [&](const Flight& flight) {
        const Duration limit = resend_limit(path, flight);
        const bool is_excused = (is_moving || is_crawling) && now - flight.sent_at < most_excused * limit;
        // A peer that has only just woken up needs time to read what waits for it.
        const bool is_ignored = !is_excused && path.probes.answering_since() <= now - first_resend / 2;
        const bool is_overtaken = path.newest_landed > flight.sent_at + first_resend / 2;
        // What a router has dropped must not wait on a rate that the loss itself has lowered.
        if (path.is_routed && is_overtaken && flight.attempts == 1 && !is_moving) return true;
        return now - flight.sent_at >= limit && (is_ignored || is_overtaken);
    };
    if (!is_stuck(path.flights.front())) return;
    if (is_crawling && !is_moving) path.meter.missed(path.outstanding, now - path.flights.front().sent_at);
    if (path.flights.front().attempts > 1 && !is_moving && !is_crawling && may_redial(path)) {
        redial(path, "it answers probes, but no requests");
        return;
    }
    if (path.is_routed && !is_moving) path.stuck_since = std::min(path.stuck_since, path.stall.since());
    while (!path.flights.empty() && is_stuck(path.flights.front()))
        peer_.initiator.reroute(path.flights.front());
}

/// New work must find a restart before it leaves, while it can still be called not carried out. Any path
/// would show one, so the idle siblings of a busy path keep their proofs.
void Monitor::check_proof(Path& path) {
    if (!path.health.is_up()) return;
    const TimePoint lapses = std::max(peer_.last_heard, path.last_answered) + peer_.hold_time() / 2;
    if (lapses > peer_.core.now) {
        timer_.set_by(lapses);
    } else if (path.flights.empty()) {
        path.health.lapse();
    }
}

/// If some path has stalled: how often its siblings must show that the peer is running.
std::optional<Duration> Monitor::witness_interval() {
    std::optional<Duration> interval;
    for (const auto& path : peer_.paths) {
        if (path->flights.empty()) continue;
        const Duration patience = path->patience();
        const TimePoint begins = path->stall.doubt_begins(patience);
        if (begins > peer_.core.now) {
            timer_.set_by(begins);
        } else {
            interval = shorter(interval, health::StallDetector::witness_interval(patience));
        }
    }
    return interval;
}

/// How often to probe a path, if at all. Traffic is the evidence otherwise.
std::optional<Duration> Monitor::probe_interval(const Path& path, std::optional<Duration> witness) const {
    if (!path.interface.is_up() || path.role == Role::answers_only) return std::nullopt;
    if (path.role == Role::standby && !path.health.is_up() && has_hope_without(path)) return std::nullopt;
    const auto asked = peer_.handshake.interval();
    if (!peer_.is_established()) return asked;
    if (!path.health.is_up()) {
        return is_interested() ? std::max(probe_interval_in_doubt, path.round_trip.value()) : asked;
    }
    if (path.is_for_health() && peer_.initiator.has_work() && !peer_.paths.has_any_up())
        return shorter(asked, cut_off_interval);
    return shorter(shorter(asked, witness),
                   peer_.core.config.dial_only ? std::optional{keep_alive_interval} : std::nullopt);
}

void Monitor::probe_if_due(Path& path, std::optional<Duration> interval) {
    if (!interval) return;
    const TimePoint now = peer_.core.now;
    const std::uint32_t slack = slack_for(path);
    if (path.is_barred()) {
        if (path.hop != nullptr && path.hop->peer->gateway != nullptr) path.hop->peer->gateway->miss(slack);
        timer_.set_by(now + barred_interval * slack);
        return;
    }
    TimePoint due = path.probes.due(*interval, slack);
    if (path.health.is_up() && !peer_.handshake.interval())
        due = std::max(due, path.last_answered + *interval);
    if (due <= now) {
        // Beyond a gateway, silence says nothing of the first hop.
        if (path.probes.waiting_since() && !path.is_routed) path.interface.doubt_link(path.link.peer);
        peer_.handshake.probe(path);
        path.probes.sent(now);
        due = now + peer_.core.random.jitter(path.probes.due(*interval, slack) - now);
        timer_.set_by(now + path.probes.redial_after(path.round_trip.value()));
    }
    timer_.set_by(due);
}

/// A rail that fails is lost to a whole crowd at once. Those who have another can afford to wait.
std::uint32_t Monitor::slack_for(const Path& path) const {
    return !path.health.is_up() && peer_.paths.has_other_up(path) ? std::min(crowding(), most_slack) : 1;
}

bool Monitor::is_interested() const {
    return peer_.core.now < interest_until_ || peer_.initiator.has_work() || peer_.handshake.is_urgent() ||
           is_needed() || (peer_.core.config.dial_only && peer_.is_established());
}

bool Monitor::has_hope_without(const Path& standby) const {
    return std::ranges::any_of(peer_.paths, [&](const auto& path) {
        // No rule is worth showing a second NID to a peer that may not know multi-rail.
        const bool is_as_good = path->preference <= standby.preference ||
                                (!peer_.is_discovered() && !path->preference.is_last_resort);
        return path->role == Role::preferred && is_as_good && !path->is_for_health() &&
               path->interface.is_up() &&
               (path->health.is_up() || path->health.state() == PathState::unproved);
    });
}

/// A NID that has never answered may simply be out of our reach, so it counts only if none has.
bool Monitor::all_nids_refuse() const {
    const auto refuses = [&](const auto& path) { return path->probes.is_refusing(peer_.core.now); };
    if (!is_refusing()) return false;
    const auto was_heard = [&](const auto& path) {
        return path->role != Role::answers_only && peer_.was_heard_at(path->remote());
    };
    const bool any_was_heard = std::ranges::any_of(peer_.paths, was_heard);
    const auto has_refused = [&](const PeerNid& known) {
        return std::ranges::any_of(
            peer_.paths, [&](const auto& path) { return path->remote() == known.nid && refuses(path); });
    };
    // An interface that is not up yet may be the one that reaches the others.
    const auto is_awaited = [](const auto& interface) { return interface->is_rail() && !interface->is_up(); };
    if (!any_was_heard && std::ranges::any_of(peer_.core.interfaces, is_awaited))
        return std::ranges::all_of(peer_.nids, has_refused);
    return std::ranges::all_of(peer_.paths, [&](const auto& path) {
        if (path->is_routed) return true;
        if (any_was_heard ? !was_heard(path)
                          : path->role == Role::standby || path->role == Role::answers_only)
            return true;
        return std::ranges::any_of(peer_.paths, [&](const auto& other) {
            return other->remote() == path->remote() && refuses(other);
        });
    });
}

}  // namespace railyard::engine

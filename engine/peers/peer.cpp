// A peer's names and the life of its association. Its stamped messages are read in peer_receive.cpp.
#include "engine/peers/peer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/core.hpp"

namespace railyard::engine {
namespace {

/// How long a stranger, or an association that never opened, is remembered.
constexpr Duration short_memory = 5s;
/// How long a peer that has been silent for the hold time is given to answer.
constexpr Duration last_call_time = 3s;
/// Peers that have been idle for longer find out about our interfaces when they next use them.
constexpr Duration recent = 10s;

/// For how long an established peer is left in peace. Only asking a Railyard peer costs anything.
Duration silence_allowed(const Peer& peer) {
    const Limits& limits = peer.core.limits;
    const bool is_room_short = peer.core.peers.count() >= limits.peers - limits.peers / 8;
    if (!peer.is_extended() || !peer.target.holds_nothing() || is_room_short) return limits.hold_time;
    return limits.hold_time * peer.monitor.crowding();
}

}  // namespace

Peer::Peer(Core& its_core, Pid its_pid, const Nid& first)
    : core{its_core},
      pid{its_pid},
      primary{first},
      nids{{.nid = first, .is_named = true}},
      last_used{core.now},
      paths{*this},
      monitor{*this},
      handshake{*this},
      challenge{*this},
      notices{*this},
      initiator{*this},
      target{*this},
      reporter{*this},
      expiry_{core.timers, this, Calling<&Peer::expire>{}} {
    expiry_.set(core.now + short_memory);
}

bool Peer::answers_to(const PeerId& name) const {
    if (name.incarnation != Incarnation::any)
        return name.incarnation == terms().mine && (is_self || core.trust.may_stand_for(*this, name));
    return is_self ? core.self.is(name) : name.pid == pid && find_nid(name.nid) != nullptr;
}

PeerNid* Peer::find_nid(const Nid& nid) {
    const auto found = std::ranges::find(nids, nid, &PeerNid::nid);
    return found == nids.end() ? nullptr : &*found;
}

const PeerNid* Peer::find_nid(const Nid& nid) const { return const_cast<Peer*>(this)->find_nid(nid); }

bool Peer::lists(const Nid& nid) const {
    const PeerNid* known = find_nid(nid);
    return known != nullptr && (known->is_listed || is_self);
}

bool Peer::was_heard_at(const Nid& nid) const {
    const PeerNid* known = find_nid(nid);
    return known != nullptr && known->was_heard;
}

bool Peer::takes_requests_at(const Nid& nid) const {
    const PeerNid* known = find_nid(nid);
    if (known == nullptr) return false;
    const bool was_asked_for = known->is_configured || known->is_named;
    if (!is_discovered() || is_self) return was_asked_for || (known->is_listed && uses_all_nids);
    // A gateway that has left the NID in its route may come back to it as a new incarnation.
    const auto names_it = [&](const Route& route) {
        return route.gateway.nid == nid && route.gateway.pid == pid;
    };
    if (gateway != nullptr && std::ranges::any_of(core.routes.all(), names_it)) return true;
    return known->is_listed && (uses_all_nids || was_asked_for);
}

Duration Peer::hold_time() const {
    // A crowded peer promises more, but is no less likely to have restarted meanwhile.
    return association.exists() ? std::clamp<Duration>(terms().hold_time, 1s, Limits{}.hold_time)
                                : core.limits.hold_time;
}

Duration Peer::idleness() const { return core.now - std::max(last_heard, last_used); }

std::uint32_t Peer::link_flags() const {
    std::uint32_t flags = 0;
    if (association.exists()) flags |= RY_LINK_EXTENDED;
    if (terms().never_dial) flags |= RY_LINK_NO_DIAL;
    // Others' messages may still be queued when forwarding has ended.
    if (gateway != nullptr || core.router.is_forwarding() || !core.router.is_drained())
        flags |= RY_LINK_GATEWAY;
    return flags;
}

void Peer::associate(const wire::Trailer& trailer) {
    is_plain = false;
    sequence = 0;
    association = {.terms = trailer, .my_tag = core.peers.enrol(*this, trailer.mine), .made_at = core.now};
    association.terms.tag = wire::Tag::none;
    target.start_at(wire::first_seq(association.my_tag));
    paths.refresh_flags();
    for (const auto& path : paths) monitor.set_aside(*path);
    last_used = core.now;
    expiry_.set_by(core.now + short_memory);
}

void Peer::open_association() {
    if (std::exchange(association.is_open, true)) return;
    association.opened_at = core.now;
    initiator.start_at(wire::first_seq(terms().tag));
    // Our NIDs may have changed since the peer was told of them.
    if (core.nids_changed_at >= association.made_at - short_memory) handshake.announce();
    monitor.hurry();
    wake();
}

void Peer::contest() {
    if (is_extended()) return challenge.begin();
    // Each end now draws a new tag. If their pushes went on crossing, each would undo the other's for good.
    const bool gives_way = core.self.incarnation() < terms().mine;
    end_association(Errc::peer_restarted);
    if (gives_way) handshake.give_way();
}

void Peer::has_ended(Errc reason) {
    handshake.fail_inquiries(reason);
    end(reason, false);
}

void Peer::end(Errc reason, bool may_move_on) {
    unfold();
    // A peer soon forgets a handshake that nothing has followed. That is no end of the peer.
    const bool was_in_use = association.is_confirmed;
    if (was_in_use && reason != Errc::shut_down) {
        core.log.write(
            reason == Errc::peer_gone ? LogLevel::debug : LogLevel::warning,
            fmt::format("peer {} has ended: {}", id().to_string(core.net_types), describe(reason)));
    }
    const PeerId ended = id();
    if (association.exists()) core.peers.strike_off(*this);
    association = {};
    is_plain = false;
    sequence = 0;
    challenge.stop();
    notices.reset();
    handshake.forget();
    if (reason != Errc::peer_restarted) monitor.lose_touch();
    if (gateway != nullptr) gateway->forget(reason == Errc::peer_restarted);
    target.end_all(reason);
    if (was_in_use || !may_move_on) initiator.end_all(reason, may_move_on);
    reporter.reset();
    for (const auto& path : paths) {
        monitor.set_aside(*path);
        path->probes = {};
        path->nonces_valid_from = core.now;
    }
    paths.rebuild();
    for (const PeerNid& known : nids) {
        if (Peer* claimant = core.peers.find(known.claimant)) claimant->handshake.refresh();
    }
    expiry_.set_by(core.now + short_memory);
    if (was_in_use && reason != Errc::shut_down) {
        core.outbox.push_back(
            {nullptr,
             {.kind = EventKind::peer_ended, .outcome = Outcome::unknown, .error = reason, .peer = ended}});
    }
}

void Peer::interface_changed(const Interface& interface, bool nids_changed) {
    monitor.interface_changed(interface);
    // One that is leaving is none of the node's NIDs, but still answers under its own.
    if (nids_changed || interface.is_leaving()) paths.rebuild();
    if (is_self || !is_established()) return;
    // A router's idle clients want to know that its far side is down. Of a crowd, only kernels are told:
    // the others prove the whole way before they use it.
    const bool tells_idle = is_plain || core.crowding() == 1;
    const bool is_recent =
        (core.router.is_forwarding() && tells_idle) || idleness() < recent || initiator.has_work();
    if (takes_pushes() && (nids_changed || (is_plain && is_recent))) handshake.announce();
    if (is_extended() && is_recent && !nids_changed) notices.announce();
}

void Peer::dismiss_gateway() {
    gateway.reset();
    if (nids.empty()) return;  // It has left the table.
    paths.rebuild();
    expiry_.set_by(core.now + short_memory);
}

void Peer::wake() {
    if (!is_listed(*this)) core.awake.push_back(*this);
}

void Peer::serve() {
    monitor.compare_paths();
    initiator.pump();
    if (is_extended()) reporter.flush();
}

void Peer::expire() {
    const TimePoint now = core.now;
    make_way_if_silent();
    const bool was_last_call = std::exchange(is_last_call_, false);
    const bool has_relays =
        std::ranges::any_of(paths, [](const auto& path) { return path->outbox.relays > 0; });
    if (initiator.operation_count() > 0 || has_relays || idleness() < short_memory ||
        (handshake.is_urgent() && !was_last_call)) {
        expiry_.set(now + short_memory);
        return;
    }
    initiator.release_memory();
    target.release_memory();
    const Duration hold = core.limits.hold_time;
    if (is_established() && now - last_heard < silence_allowed(*this)) {
        // The crowd may shrink meanwhile. The jitter keeps both ends from calling at once.
        expiry_.set(now - last_heard < hold ? last_heard + hold : now + core.random.jitter(hold));
    } else if (is_extended() && !was_last_call) {
        is_last_call_ = true;
        monitor.call();
        expiry_.set(now + last_call_time);
    } else {
        if (is_discovered()) end(Errc::peer_gone, is_extended());
        if (!is_self && gateway == nullptr && std::ranges::none_of(nids, &PeerNid::is_configured))
            return core.peers.remove(*this);
    }
    if (!is_last_call_) fold_if_idle();
}

/// Work alone waits out any silence. But the association may stand in another's way: that of a node which
/// claims its NIDs or its incarnation, or of a successor under a name that the peer has left.
void Peer::make_way_if_silent() {
    const bool is_asked = is_extended() && (initiator.operation_count() > 0 || handshake.is_urgent());
    if (!is_asked || last_heard >= unanswered_since_) unanswered_since_ = never;
    if (!is_asked) return;
    unanswered_since_ = std::min(unanswered_since_, core.now);
    const auto is_left = [](const PeerNid& known) { return known.is_named && !known.is_listed; };
    if (core.now - unanswered_since_ >= core.limits.hold_time &&
        (handshake.is_urgent() || std::ranges::any_of(nids, is_left))) {
        end_association(Errc::peer_gone);
    }
}

void Peer::fold_if_idle() {
    if (core.peers.count() <= core.limits.unfolded_peers || is_self || gateway != nullptr ||
        core.config.dial_only)
        return;
    const bool is_idle =
        !initiator.has_work() && target.holds_nothing() && !reporter.owes_floor() && !monitor.wants_paths();
    if (!is_idle || !paths.fold()) expiry_.set_by(core.now + short_memory);
}

void Peer::unfold_paths() {
    paths.unfold();
    expiry_.set_by(core.now + short_memory);
}

bool Peer::is_settled() const { return !is_extended() || (target.is_settled() && !initiator.has_work()); }

void Peer::say_goodbye() {
    unfold();
    for (const auto& path : paths) {
        if (!is_extended() || path->last_heard == long_ago) continue;
        reporter.send_control(*path, wire::Kind::progress);
        send_reset(*path, association.my_tag);
    }
    has_ended(Errc::shut_down);
    for (const auto& path : paths) path->link.flags |= RY_LINK_NO_DIAL;
}

}  // namespace railyard::engine

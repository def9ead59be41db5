// The steps of a turn, and what the drivers report.
#include "engine/engine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/peers/crowding.hpp"

namespace railyard::engine {

bool Engine::poll() {
    bool has_worked = false;
    if (has_stopped()) return false;
    for (const auto& interface : core_.interfaces) has_worked = interface->poll(core_.now) || has_worked;
    for (Interface* interface : changed_) interface_changed(*interface);
    changed_.clear();
    // After the drivers: if this process has been off its core, the answers that it missed come first.
    if (stage_ != Stage::leaving) core_.timers.run(core_.now);
    if (stage_ != Stage::running) continue_stop();
    return has_worked;
}

void Engine::flush() {
    if (has_stopped()) return;
    if (!core_.portals.fresh().empty()) offer_fresh_buffers();
    if (core_.routes.is_review_due() && stage_ != Stage::leaving) core_.routes.review();
    if (core_.router.has_room_to_give()) core_.router.admit_waiting();
    if (core_.peers.count() >= core_.limits.peers) make_room_for_peers(core_);
    while (!core_.awake.empty()) {
        Peer& peer = core_.awake.front();
        if (stage_ != Stage::leaving) peer.serve();
        leave(peer);
    }
    for (const auto& interface : core_.interfaces) interface->reset_links();
    core_.traffic.flush();
    core_.peers.sweep();
    core_.regions.sweep();
}

void Engine::abandon() {
    stage_ = Stage::stopped;
    is_abandoned_ = true;
    // A change of the config may have left holes.
    for (Interfaces* interfaces : {&core_.interfaces, &removed_}) {
        std::erase(*interfaces, nullptr);
        for (const auto& interface : *interfaces) interface->shut_down();
    }
}

void Engine::offer_fresh_buffers() {
    while (!core_.portals.fresh().empty()) {
        const Entry& entry = pop(core_.portals.fresh());
        std::uint64_t room = is_listed(entry) ? entry.capacity() : 0;
        // Each that is served goes to the back, so that peers take turns.
        for (auto turns = core_.deferring_targets.size(); turns > 0 && room > 0; --turns) {
            Target& target = core_.deferring_targets.front();
            move_to(core_.deferring_targets, target);
            room = target.offer(entry, room);
        }
    }
    core_.plain.retry_held();
}

TimePoint Engine::next_turn() {
    if (has_stopped()) return never;
    if (!core_.outbox.empty() || !core_.awake.empty() || core_.traffic.has_work() ||
        !core_.portals.fresh().empty() || core_.router.has_room_to_give() ||
        (core_.routes.is_review_due() && stage_ != Stage::leaving)) {
        return core_.now;
    }
    TimePoint next = stage_ == Stage::leaving ? stage_ends_ : std::min(core_.timers.next(), stage_ends_);
    for (const auto& interface : core_.interfaces) next = std::min(next, interface->arm());
    return next;
}

ry_verdict Engine::parse(Interface& interface, const ry_arrival& arrival) {
    const ry_header& header = arrival.header;
    if (!wire::is_well_formed(header)) return RY_FATAL;
    if (wire::from_abi(header.dest.nid) != wire::from_abi(interface.info().nid))
        return pass_on(interface, arrival);
    if (stage_ == Stage::leaving) return core_.drop();

    // A buffer that was posted before this message was sent must be there for it.
    submissions_.carry_out();
    Path* path = core_.peers.path_from(interface, arrival);
    if (path == nullptr) return core_.drop();
    Peer& peer = *path->peer;
    peer.monitor.heard(*path);
    if (path->hop != nullptr) path->hop->peer->monitor.heard(*path->hop);
    core_.traffic.count_received(*path, Bytes{header.payload_length});

    if (is_for_handshake(header, core_.self.ping_cookie())) return peer.handshake.receive(*path, arrival);
    if (const auto word = core_.config.extensions ? wire::KindWord::of(header) : std::nullopt)
        // A drained rail answers no probe, so that the peer keeps off it.
        return interface.is_drained() ? core_.drop() : peer.receive_stamped(*path, arrival, *word);
    if (path->hop != nullptr && !peer.is_extended()) path->hop->last_plain = core_.now;
    return core_.plain.receive(*path, arrival);
}

ry_verdict Engine::pass_on(Interface& interface, const ry_arrival& arrival) {
    const Nid dest = wire::from_abi(arrival.header.dest.nid);
    const bool is_own = core_.self.owns(dest);
    // A router's far NID is a destination that a sender may not yet know to be the router's.
    const bool is_misdirected = dest.net() == interface.net() || (is_own && !core_.router.is_forwarding());
    // The driver may have a new address that we have yet to ask it for.
    if (is_misdirected || (arrival.flags & RY_ARRIVAL_FETCH) != 0)
        return changed_.empty() ? RY_FATAL : core_.drop();
    if (stage_ == Stage::leaving || (is_own && core_.self.is(wire::from_abi(arrival.header.dest))))
        return core_.drop();
    return core_.router.receive(interface, arrival);
}

void Engine::finalize(ry_msg& message, ry_outcome outcome, Bytes fetched) {
    auto& transit = static_cast<Transit&>(message);
    // A retired path has no peer to wake, but the paths that took its place wait for the same credits.
    if (transit.path.peer == nullptr && transit.has_peer_credit) [[unlikely]] {
        const PeerId next_hop = wire::from_abi(transit.path.link.peer);
        if (Peer* peer = core_.peers.find(next_hop.nid, next_hop.pid)) peer->wake();
    }
    core_.traffic.finalize(transit, outcome, fetched);
}

void Engine::notify(Interface& interface, const ry_note& note) {
    if (note.kind == RY_NOTE_INTERFACE) {
        if (std::ranges::find(changed_, &interface) == changed_.end()) changed_.push_back(&interface);
        return;
    }
    if (note.kind == RY_NOTE_CLOSED || note.kind == RY_NOTE_REFUSED || note.kind == RY_NOTE_IDLE)
        core_.plain.link_closed(interface, note.peer);
    const PeerId name = wire::from_abi(note.peer);
    Peer* peer = core_.peers.find(name.nid, name.pid);
    if (peer != nullptr && note.kind != RY_NOTE_ROOM) peer->unfold();
    Path* path = peer != nullptr ? peer->paths.find(interface, name.nid) : nullptr;
    if (note.kind == RY_NOTE_ROOM) core_.traffic.resume_retired();
    if (path == nullptr || note.kind > RY_NOTE_IDLE) return;
    if (note.kind == RY_NOTE_ROOM) {
        core_.traffic.resume_link(*path);
    } else if (stage_ != Stage::leaving) {
        peer->monitor.link_failed(*path, note.kind, note.cause != nullptr ? note.cause : "the link broke");
    }
}

ry_status Engine::watch(int descriptor, std::uint32_t events, ry_watcher* watcher) {
    return environment_.watch(descriptor, events, watcher);
}

void Engine::interface_changed(Interface& interface) {
    const auto before = std::pair{interface.state(), interface.nid()};
    interface.refresh();
    if (before == std::pair{interface.state(), interface.nid()} || stage_ == Stage::leaving) return;
    announce(interface);
}

void Engine::announce(Interface& interface) {
    log_state(interface);
    const bool nids_changed = core_.self.update(core_.interfaces);
    if (nids_changed) {
        core_.nids_changed_at = core_.now;
        core_.peers.reclaim_own_nids();
    }
    for (Peer& peer : core_.peers.all()) peer.interface_changed(interface, nids_changed);
    if (!core_.routes.all().empty()) core_.routes.reshape_soon();
}

void Engine::log_state(const Interface& interface) {
    const auto nid = interface.nid();
    core_.log.write(
        interface.is_up() ? LogLevel::info : LogLevel::warning,
        fmt::format("interface {}{} is {}", interface.name(),
                    nid ? " (" + nid->to_string(core_.net_types) + ")" : "", describe(interface.state())));
}

}  // namespace railyard::engine

#include "engine/paths/path_set.hpp"

#include <algorithm>
#include <tuple>

#include "engine/core.hpp"
#include "engine/paths/path_plan.hpp"

namespace railyard::engine {
namespace {

/// A path that has had no work for this long is worth trying, however slow it was.
constexpr Duration trial_interval = 250ms;
/// Gateways that only the peer uses add paths. Beyond this, the one that was heard least lately goes.
constexpr std::ptrdiff_t most_answering_routes = 192;

bool has_room(const Path& path) {
    const std::uint32_t limit = path.peer_credit_limit();
    // A router sends nothing of a message until it has all of it, so each hop needs one more.
    const bool is_measured = !path.flights.empty() && path.meter.sustained() > Rate{};
    const Bytes in_routers = path.is_routed && is_measured ? path.flights.front().weight * 2 : Bytes{};
    if (path.outstanding >= path.meter.window() + in_routers) return false;
    if (limit == 0) return true;
    // Other peers' messages share a gateway's credits. To get its turn, this one must join the queue.
    if ((path.link.flags & RY_LINK_GATEWAY) != 0) return path.outbox.data_count < limit + path.outbox.relays;
    return path.peer_credits->in_use + path.outbox.data_queued < limit;
}

}  // namespace

void PathSet::rebuild() {
    Core& core = peer_.core;
    core.trust.review(peer_);
    if (is_folded_) return;
    for (std::unique_ptr<Path>& path : paths_) {
        if (path->interface.nid() != wire::from_abi(path->local.nid) ||
            !core.trust.permits(peer_, path->interface, path->remote(), path->is_routed) ||
            peer_.find_nid(path->remote()) == nullptr || (path->is_routed && path->hop == nullptr)) {
            retire(std::move(path));
        }
    }
    std::erase(paths_, nullptr);

    for (const auto& path : paths_) path->role = Role::answers_only;
    for (const PlannedPath& planned : plan_paths(peer_)) {
        Path& path = planned.hop != nullptr ? through(*planned.hop, planned.remote)
                                            : between(*planned.interface, planned.remote);
        if (path.role != Role::answers_only) continue;
        path.role = planned.role;
        path.preference = planned.preference;
        if (planned.route != nullptr) peer_.monitor.route_is(path, *planned.route);
    }
    rank();
    refresh_flags();
    for (const auto& path : paths_) {
        if (path->role != Role::answers_only) continue;
        peer_.monitor.set_aside(*path);
        core.traffic.recall_relays(*path);  // Nothing watches it now, so they could wait there for long.
    }
    is_in_reach_ = std::ranges::any_of(peer_.nids, [&](const PeerNid& known) {
        return core.is_on(known.nid.net()) || !core.routes.to(known.nid.net()).empty();
    });
    if (peer_.gateway != nullptr) core.routes.reshape_soon();
    peer_.monitor.look_again();
    peer_.wake();
}

void PathSet::rank() {
    for (const auto& path : paths_) {
        path->rank = static_cast<std::uint32_t>(std::ranges::count_if(paths_, [&](const auto& other) {
            return std::tie(other->preference, other->role) < std::tie(path->preference, path->role);
        }));
    }
}

/// A driver keeps one set of flags for a link, so all that use the link must agree.
void PathSet::refresh_flags() {
    const auto set = [&](Path& path, std::uint32_t flags) {
        path.link.flags = flags;
        if (is_listed(path)) peer_.core.traffic.resume(path);  // Other credits may apply now.
    };
    for (const auto& path : paths_) {
        if (path->is_routed) continue;
        set(*path, peer_.link_flags());
        for (Path& rider : path->riders) set(rider, path->link.flags | RY_LINK_GATEWAY);
    }
}

void PathSet::retire(std::unique_ptr<Path> path) {
    peer_.monitor.set_aside(*path);
    peer_.core.traffic.recall_relays(*path);
    leave<Riding>(*path);
    path->hop = nullptr;
    while (!path->riders.empty()) {
        pop(path->riders).hop = nullptr;
        peer_.core.routes.reshape_soon();
    }
    peer_.core.traffic.retire(std::move(path));
}

void PathSet::retire_all() {
    for (std::unique_ptr<Path>& path : paths_) retire(std::move(path));
    paths_.clear();
}

Path& PathSet::add(Interface& interface, const Nid& remote) {
    Core& core = peer_.core;
    auto path =
        std::make_unique<Path>(peer_, PathId{++last_id_}, interface,
                               ry_process{interface.info().nid, static_cast<std::uint32_t>(core.self.pid())},
                               wire::to_abi(remote, peer_.pid), core.random.next());
    path->nonces_valid_from = core.now;
    return *paths_.emplace_back(std::move(path));
}

Path& PathSet::between(Interface& interface, const Nid& remote) {
    if (Path* known = find(interface, remote)) return *known;
    Path& path = add(interface, remote);
    path.peer_credits = peer_.core.traffic.credits_of(path.dest);
    path.link.flags = peer_.link_flags();
    return path;
}

Path& PathSet::through(Path& hop, const Nid& remote) {
    for (const auto& path : paths_) {
        if (path->hop == &hop && path->remote() == remote) return *path;
    }
    Path& path = add(hop.interface, remote);
    path.is_routed = true;
    path.hop = &hop;
    hop.riders.push_back(path);
    path.peer_credits = hop.peer_credits;
    path.link = {hop.link.peer, hop.link.flags | RY_LINK_GATEWAY};
    return path;
}

Path& PathSet::heard_through(Path& hop, const Nid& remote) {
    const std::size_t before = paths_.size();
    Path& path = through(hop, remote);
    if (paths_.size() == before) return path;
    const auto is_theirs = [&](const auto& other) {
        return other->is_routed && other->role == Role::answers_only && other.get() != &path;
    };
    if (std::ranges::count_if(paths_, is_theirs) < most_answering_routes) return path;
    const auto stalest = std::ranges::min_element(
        paths_, {}, [&](const auto& other) { return is_theirs(other) ? other->last_heard : never; });
    retire(std::move(*stalest));
    paths_.erase(stalest);
    return path;
}

Path* PathSet::find(const Interface& interface, const Nid& remote) const {
    for (const auto& path : paths_) {
        if (&path->interface == &interface && path->remote() == remote && !path->is_routed) return path.get();
    }
    return nullptr;
}

Path* PathSet::find(PathId id) const {
    const auto found = std::ranges::find(paths_, id, &Path::id);
    return found == paths_.end() ? nullptr : found->get();
}

std::optional<Probe> PathSet::probe_of(Path& answered_by, std::uint64_t nonce) const {
    const TimePoint now = peer_.core.now;
    if (const auto sent = answered_by.peer == &peer_ ? answered_by.time_of(nonce, now) : std::nullopt)
        return Probe{answered_by, *sent};
    for (const auto& path : paths_) {
        const auto sent = path->is_routed ? path->time_of(nonce, now) : std::nullopt;
        if (sent && answered_by.is_routed) return Probe{*path, *sent};
    }
    return std::nullopt;
}

const Candidates& PathSet::candidates() const {
    Candidates& fit = peer_.core.candidates;
    fit.paths.clear();
    fit.views.clear();
    for (const auto& path : paths_) {
        if (path->role == Role::answers_only || !path->can_work()) continue;
        if (!fit.paths.empty() && path->rank != fit.paths.front()->rank) {
            if (path->rank > fit.paths.front()->rank) continue;
            fit.paths.clear();
            fit.views.clear();
        }
        fit.paths.push_back(path.get());
        fit.views.push_back({path->outstanding, path->meter.rate(), path->round_trip.value(), has_room(*path),
                             path->flights.empty() && peer_.core.now - path->last_boarded >= trial_interval});
    }
    return fit;
}

bool PathSet::has_routed() const { return std::ranges::any_of(paths_, &Path::is_routed); }

bool PathSet::has_any_up() const { return std::ranges::any_of(paths_, &Path::can_work); }

bool PathSet::has_other_up(const Path& path) const {
    return std::ranges::any_of(paths_,
                               [&](const auto& other) { return other.get() != &path && other->can_work(); });
}

Path* PathSet::liveliest() const {
    const auto best = std::ranges::max_element(paths_, {}, [](const auto& path) {
        return std::tuple{path->interface.is_up(), path->health.is_up(), !path->is_for_health(),
                          path->last_heard};
    });
    return best == paths_.end() ? nullptr : best->get();
}

}  // namespace railyard::engine

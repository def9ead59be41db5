#include "engine/paths/path_set.hpp"

#include <algorithm>
#include <tuple>

#include "engine/core.hpp"

namespace railyard::engine {
namespace {

/// A path that has had no work for this long is worth trying, however slow it was.
constexpr Duration trial_interval = 250ms;
/// Eight cards at each end, all on one subnet.
constexpr std::size_t most_paths = 64;

bool share_a_subnet(const Interface& interface, const Nid& remote) {
    const auto local = interface.nid();
    return local && wire::same_subnet(*local, remote, interface.info().prefix_bits);
}

bool can_pair(const Interface& interface, const Nid& remote) {
    const auto local = interface.nid();
    return local && wire::same_subnet(*local, remote, 0);
}

/// A peer from before multi-rail would take a second NID for a second host.
const Interface* only_source_for(const Interfaces& interfaces, const Nid& remote) {
    for (const auto fits : {share_a_subnet, can_pair}) {
        for (const auto& interface : interfaces) {
            if (fits(*interface, remote)) return interface.get();
        }
    }
    return nullptr;
}

bool has_room(const Path& path) {
    const std::uint32_t limit = path.peer_credit_limit();
    return path.outstanding < path.meter.window() &&
           (limit == 0 || path.peer_credits->in_use + path.outbox.data_queued < limit);
}

}  // namespace

Role PathSet::role_of(const Interface& interface, const Nid& remote) const {
    const Interfaces& interfaces = peer_.core.interfaces;
    if (!can_pair(interface, remote) || !peer_.takes_requests_at(remote)) return Role::answers_only;
    if (!peer_.is_multi_rail) {
        return only_source_for(interfaces, remote) == &interface ? Role::preferred : Role::answers_only;
    }
    if (share_a_subnet(interface, remote)) {
        // Until it has said so, the peer may not know multi-rail.
        const bool may_show = peer_.is_discovered() || only_source_for(interfaces, remote) == &interface;
        return may_show ? Role::preferred : Role::standby;
    }

    // Pairs across subnets are for ends that have no partner on their own.
    const bool local_has_partner = std::ranges::any_of(peer_.nids, [&](const PeerNid& other) {
        return share_a_subnet(interface, other.nid) && peer_.takes_requests_at(other.nid);
    });
    const bool remote_has_partner =
        std::ranges::any_of(interfaces, [&](const auto& other) { return share_a_subnet(*other, remote); });
    if (local_has_partner && remote_has_partner) return Role::answers_only;
    return local_has_partner || remote_has_partner ? Role::standby : Role::preferred;
}

void PathSet::rebuild() {
    for (std::unique_ptr<Path>& path : paths_) {
        if (path->interface.nid() != wire::from_abi(path->local.nid) ||
            peer_.find_nid(path->remote()) == nullptr) {
            retire(std::move(path));
        }
    }
    std::erase(paths_, nullptr);

    for (const auto& path : paths_) path->role = Role::answers_only;
    std::size_t room = most_paths;
    for (const Role role : {Role::preferred, Role::standby}) room -= assign(role, room);
    for (const auto& path : paths_) {
        path->link.flags = peer_.link_flags();
        if (is_listed(*path)) peer_.core.traffic.resume(*path);  // Other credits may apply now.
        if (path->role == Role::answers_only) peer_.monitor.set_aside(*path);
    }
    peer_.monitor.look_again();
    peer_.wake();
}

std::size_t PathSet::assign(Role role, std::size_t most) {
    std::size_t count = 0;
    // Diagonal by diagonal, so that each interface and each NID has one path before any has two.
    for (std::size_t shift = 0; shift < peer_.nids.size(); ++shift) {
        for (const auto& interface : peer_.core.interfaces) {
            if (count == most) return count;
            const Nid& remote = peer_.nids[(interface->index() + shift) % peer_.nids.size()].nid;
            if (role_of(*interface, remote) != role) continue;
            const auto& fallbacks = peer_.core.fallback_nets;
            const bool is_fallback =
                role == Role::preferred && std::ranges::count(fallbacks, interface->net()) > 0;
            between(*interface, remote).role = is_fallback ? Role::fallback : role;
            ++count;
        }
    }
    return count;
}

void PathSet::retire(std::unique_ptr<Path> path) {
    peer_.monitor.set_aside(*path);
    peer_.core.traffic.retire(std::move(path));
}

void PathSet::retire_all() {
    for (std::unique_ptr<Path>& path : paths_) retire(std::move(path));
    paths_.clear();
}

Path& PathSet::between(Interface& interface, const Nid& remote) {
    if (Path* known = find(interface, remote)) return *known;
    Core& core = peer_.core;
    auto path =
        std::make_unique<Path>(peer_, PathId{++last_id_}, interface,
                               ry_process{interface.info().nid, static_cast<std::uint32_t>(core.self.pid())},
                               wire::to_abi(remote, peer_.pid), core.random.next());
    const PeerNid* known = peer_.find_nid(remote);
    path->peer_credits = known != nullptr ? known->credits : std::make_shared<Credits>();
    path->link.flags = peer_.link_flags();
    path->nonces_valid_from = core.now;
    return *paths_.emplace_back(std::move(path));
}

Path* PathSet::find(const Interface& interface, const Nid& remote) const {
    for (const auto& path : paths_) {
        if (&path->interface == &interface && path->remote() == remote) return path.get();
    }
    return nullptr;
}

Path* PathSet::find(PathId id) const {
    const auto found = std::ranges::find(paths_, id, &Path::id);
    return found == paths_.end() ? nullptr : found->get();
}

const Candidates& PathSet::candidates() const {
    Candidates& fit = peer_.core.candidates;
    fit.paths.clear();
    fit.views.clear();
    for (const Role role : {Role::preferred, Role::standby, Role::fallback}) {
        for (const auto& path : paths_) {
            if (path->role != role || !path->health.is_up()) continue;
            fit.paths.push_back(path.get());
            fit.views.push_back(
                {path->outstanding, path->meter.rate(), path->round_trip.value(), has_room(*path),
                 path->flights.empty() && peer_.core.now - path->last_boarded >= trial_interval});
        }
        if (!fit.paths.empty()) break;
    }
    return fit;
}

bool PathSet::has_any_up() const {
    return std::ranges::any_of(paths_, [](const auto& path) { return path->health.is_up(); });
}

bool PathSet::has_other_up(const Path& path) const {
    return std::ranges::any_of(
        paths_, [&](const auto& other) { return other.get() != &path && other->health.is_up(); });
}

Path* PathSet::liveliest() const {
    const auto best = std::ranges::max_element(paths_, {}, [](const auto& path) {
        return std::tuple{path->interface.is_up(), path->health.is_up(), path->last_heard};
    });
    return best == paths_.end() ? nullptr : best->get();
}

}  // namespace railyard::engine

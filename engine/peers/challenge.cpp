#include "engine/peers/challenge.hpp"

#include <algorithm>

#include "engine/core.hpp"

namespace railyard::engine {
namespace {

constexpr Duration challenge_time = 1s;

}  // namespace

Challenge::Challenge(Peer& peer)
    : peer_{peer}, timer_{peer.core.timers, this, Calling<&Challenge::expire>{}} {}

void Challenge::begin() {
    if (is_active()) return;
    began_ = peer_.core.now;
    timer_.set(began_ + challenge_time);
    peer_.handshake.begin();
    peer_.monitor.hurry();
}

void Challenge::objection(const Nid& nid) {
    const PeerNid* known = peer_.find_nid(nid);
    if (known == nullptr) return;
    // One that the peer has left is another's now, whose messages must not keep the association alive.
    if (!known->is_listed && !known->is_configured && !peer_.takes_requests_at(nid))
        return peer_.core.peers.take_nid_from(peer_, nid);
    begin();
    if (objectors_.empty()) timer_.set(peer_.core.now + challenge_time);
    const auto objects = [&](const Nid& which) {
        return std::ranges::find(objectors_, which) != objectors_.end();
    };
    if (!objects(nid)) objectors_.push_back(nid);
    const bool all_object = std::ranges::all_of(peer_.paths, [&](const auto& path) {
        return path->role == Role::answers_only || objects(path->remote());
    });
    if (all_object) peer_.end_association(Errc::peer_restarted);
}

void Challenge::confirmed(TimePoint sent) {
    if (!is_active() || sent < began_) return;
    const std::vector<Nid> lost = std::move(objectors_);
    stop();
    for (const Nid& nid : lost) peer_.core.peers.take_nid_from(peer_, nid);
}

void Challenge::stop() {
    timer_.cancel();
    objectors_.clear();
}

void Challenge::expire() {
    if (!objectors_.empty()) peer_.end_association(Errc::peer_restarted);
}

}  // namespace railyard::engine

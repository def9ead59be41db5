#include "engine/peers/crowding.hpp"

#include <algorithm>

#include "engine/core.hpp"

namespace railyard::engine {
namespace {

constexpr int peers_looked_at = 16;
/// A handshake has had its chance by then.
constexpr Duration least_idleness = 1s;

bool is_dispensable(const Peer& peer) {
    return !peer.is_self && !peer.is_extended() && peer.gateway == nullptr &&
           peer.initiator.operation_count() == 0 && !peer.handshake.is_urgent() &&
           peer.idleness() >= least_idleness && std::ranges::none_of(peer.nids, &PeerNid::is_configured);
}

}  // namespace

void make_room_for_peers(Core& core) {
    PeerTable& peers = core.peers;
    for (int looks = 0; looks < peers_looked_at && peers.count() >= core.limits.peers; ++looks) {
        Peer& peer = peers.all().front();
        move_to(peers.all(), peer);
        if (!is_dispensable(peer)) continue;
        peer.has_ended(Errc::peer_gone);
        peers.remove(peer);
    }
}

}  // namespace railyard::engine

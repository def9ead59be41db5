// The side of the handshake that answers pings and pushes.
#include <algorithm>

#include "engine/core.hpp"
#include "engine/peers/handshake.hpp"

namespace railyard::engine {

using wire::Welcome;
namespace field = wire::field;

namespace {

bool is_marked(const Core& core, const ry_header& header) {
    return core.config.extensions && field::InterfaceCookie::get(header) == wire::mark;
}

/// Contests each association that cannot be true if this push is. Says whether the pusher must wait for one.
/// A NID that an association has never used may be out of our reach, where no challenge could settle it.
bool contest_rivals(PeerTable& peers, const PeerId& via, const wire::PingBuffer& buffer,
                    const wire::Trailer& trailer) {
    bool must_wait = false;
    const auto contest = [&](Peer& rival, bool is_in_the_way) {
        must_wait = must_wait || (rival.is_extended() && is_in_the_way);
        rival.contest();
    };
    Peer* const known = peers.find(trailer.mine);
    if (known != nullptr && known->terms().tag != wire::Tag::none && known->terms().tag != trailer.tag)
        contest(*known, true);
    for (const auto& entry : buffer.entries) {
        Peer* const holder = peers.find(entry.nid, via.pid);
        if (holder != nullptr && holder->association.exists() && holder->terms().mine != trailer.mine &&
            holder->lists(entry.nid)) {
            contest(*holder, entry.nid == via.nid ||
                                 (holder->was_heard_at(entry.nid) && holder->takes_requests_at(entry.nid)));
        }
    }
    return must_wait;
}

}  // namespace

ry_verdict Handshake::pinged(Path& path, const ry_arrival& arrival) {
    Core& core = peer_.core;
    wire::PingBuffer buffer = core.self.ping_buffer();
    if (is_marked(core, arrival.header)) buffer.trailer = core.trailer(Incarnation::any, wire::Tag::none);
    std::vector<std::uint8_t> bytes = buffer.encode();
    const std::size_t offset = std::min<std::size_t>(field::GetOffset::get(arrival.header), bytes.size());
    bytes.erase(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(offset));
    bytes.resize(std::min<std::size_t>(bytes.size(), field::GetLength::get(arrival.header)));

    if ((arrival.flags & RY_ARRIVAL_FETCH) != 0) {
        core.traffic.serve(path, arrival.token, std::move(bytes));
        return RY_WANTED;
    }
    Transit* reply = core.traffic.send_control(path);
    if (reply == nullptr) return core.drop();
    write_response(reply->header, arrival.header, Bytes{bytes.size()});
    reply->enclose(std::move(bytes));
    return RY_CONSUMED;
}

void Handshake::pushed(Path& path, const ry_header& header, const std::optional<wire::PingBuffer>& buffer) {
    Core& core = peer_.core;
    const bool is_sound = buffer && buffer->lists(path.remote());
    const bool is_extended = is_sound && is_marked(core, header) && buffer->trailer;
    // Queued first: a path that is retired below lasts as long as it has something to send.
    Transit* ack = wire::Handle::of(header) == wire::no_ack ? nullptr : core.traffic.send_control(path);
    if (ack != nullptr) write_response(ack->header, header, Bytes{header.payload_length});

    if (is_sound && peer_.gateway != nullptr) peer_.gateway->reports(*buffer);
    if (!is_extended) {
        if (is_sound) pushed_plainly(path, *buffer);
        return;
    }
    const wire::Trailer& trailer = *buffer->trailer;
    const Welcome status = welcome(path, *buffer, trailer);
    if (ack == nullptr) return;
    wire::KindWord{wire::Kind::welcome}.write_to(ack->header);
    field::WelcomeStatus::set(ack->header, static_cast<std::uint32_t>(status));
    if (status == Welcome::accepted) {
        field::WelcomeTag::set(ack->header,
                               static_cast<std::uint32_t>(core.peers.find(trailer.mine)->association.my_tag));
    }
}

void Handshake::pushed_plainly(Path& path, const wire::PingBuffer& buffer) {
    // Perhaps a kernel has taken over a Railyard node's NID.
    if (peer_.association.exists()) peer_.contest();
    if (peer_.association.exists() || !buffer.multi_rail) return;
    peer_.is_plain = true;
    // A newer push has overtaken this one, or the peer has restarted. Its answer to a ping will tell.
    if (buffer.sequence < peer_.sequence) return refresh();
    adopt_plain(path, buffer);
    for (const auto& entry : buffer.entries) peer_.monitor.peer_reports(entry.nid, entry.is_up);
}

Welcome Handshake::welcome(Path& path, const wire::PingBuffer& buffer, const wire::Trailer& trailer) {
    Core& core = peer_.core;
    PeerTable& peers = core.peers;
    const Nid via = path.remote();
    if (trailer.yours != core.self.incarnation() || trailer.tag == wire::Tag::none)
        return Welcome::start_again;
    if (!trailer.shares_a_version()) return Welcome::no_common_version;
    if (contest_rivals(peers, {via, peer_.pid}, buffer, trailer)) {
        // The monitor probes only paths of our choice, and a node that only dials may have opened none of
        // them.
        if (peer_.challenge.is_active() && path.role == Role::answers_only) probe(path);
        return Welcome::try_later;
    }

    Peer* pusher = peers.find(trailer.mine);
    const bool is_new = pusher == nullptr;
    if (is_new) {
        // This record may be that of another node, which once had the NID.
        pusher = peer_.association.exists() ? peers.split_off(peer_, via) : &peer_;
        if (pusher == nullptr) return Welcome::full;
        pusher->associate(trailer);
    }
    pusher->association.terms.tag = trailer.tag;
    if (is_new || buffer.sequence > pusher->sequence ||
        (buffer.sequence == pusher->sequence && !pusher->lists(via))) {
        peers.adopt(*pusher, buffer, path);
    }
    return Welcome::accepted;
}

}  // namespace railyard::engine

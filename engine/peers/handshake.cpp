// The side of the handshake that asks. The side that answers is in handshake_answers.cpp.
#include "engine/peers/handshake.hpp"

#include <algorithm>
#include <bit>

#include "engine/core.hpp"

namespace railyard::engine {

namespace field = wire::field;

namespace {

constexpr Duration first_interval = 10ms;
constexpr Duration longest_urgent_interval = 160ms;
constexpr Duration longest_interval = 5s;
constexpr Duration refresh_time = 3s;
constexpr int round_trips_given_way = 8;

PingReply reply_from(const wire::PingBuffer& buffer, Duration round_trip) {
    PingReply reply{buffer.address(),
                    {},
                    buffer.trailer ? buffer.trailer->mine : Incarnation::any,
                    buffer.multi_rail,
                    buffer.routes,
                    round_trip};
    for (const auto& entry : buffer.entries) {
        if (!entry.is_up) reply.down.push_back(entry.nid);
    }
    return reply;
}

std::optional<wire::PingBuffer> buffer_in(const ry_arrival& arrival) {
    if (arrival.payload == nullptr) return std::nullopt;
    return wire::PingBuffer::decode(
        {static_cast<const std::uint8_t*>(arrival.payload), arrival.header.payload_length});
}

}  // namespace

bool is_for_handshake(const ry_header& header, std::uint64_t ping_cookie) {
    if (header.type == RY_ACK || header.type == RY_REPLY)
        return field::InterfaceCookie::get(header) == ping_cookie;
    const std::uint32_t portal =
        header.type == RY_PUT ? field::PutPortal::get(header) : field::GetPortal::get(header);
    return portal == wire::ping_portal && field::MatchBits::get(header) == wire::ping_match_bits;
}

void Handshake::begin() {
    began_ = peer_.core.now;
    peer_.monitor.look_again();
}

void Handshake::add(Inquiry& inquiry) {
    inquiries_.push_back(inquiry);
    begin();
}

void Handshake::refresh() {
    if (refresh_until_ > peer_.core.now) return;
    refresh_until_ = peer_.core.now + refresh_time;
    begin();
}

void Handshake::announce() {
    announced_ = peer_.core.now;
    last_push_ = long_ago;
    begin();
}

void Handshake::forget() {
    announced_ = never;
    refresh_until_ = last_push_ = long_ago;
    awaits_first_push_ = false;
    begin();
}

void Handshake::give_way() {
    if (const Path* path = peer_.paths.liveliest())
        last_push_ = peer_.core.now + round_trips_given_way * path->round_trip.value();
}

void Handshake::settle_inquiries() {
    if (inquiries_.empty()) return;
    // A path is proved by a stamped probe, which also opens the association at the peer.
    const bool is_discovered = peer_.is_established() && !peer_.paths.candidates().paths.empty();
    visit_each(inquiries_, [&](Inquiry& inquiry) {
        if (inquiry.is_answered && (is_discovered || !inquiry.discovers)) inquiry.succeed();
    });
}

void Handshake::fail_inquiries(Errc reason) {
    while (!inquiries_.empty()) inquiries_.front().cancel(reason);
}

void Handshake::hand_on_strays() {
    visit_each(inquiries_, [&](Inquiry& inquiry) {
        if (peer_.is_self || peer_.find_nid(inquiry.to.nid) != nullptr) return;
        leave(inquiry);
        peer_.core.peers.route(inquiry);
    });
}

bool Handshake::wants_discovery() const {
    return peer_.initiator.has_work() || peer_.monitor.is_needed() ||
           std::ranges::any_of(inquiries_, &Inquiry::discovers);
}

bool Handshake::is_urgent() const {
    return !inquiries_.empty() || refresh_until_ > peer_.core.now || peer_.challenge.is_active() ||
           (!peer_.is_established() && (peer_.initiator.has_work() || peer_.monitor.is_needed()));
}

std::optional<Duration> Handshake::interval() const {
    const bool urgent = is_urgent();
    if (!urgent && (announced_ == never || !peer_.is_established())) return std::nullopt;
    const auto rounds =
        std::bit_floor(static_cast<std::uint64_t>((peer_.core.now - began_) / first_interval / 2 + 1));
    return std::min(first_interval * static_cast<Duration::rep>(rounds),
                    urgent ? longest_urgent_interval : longest_interval);
}

void Handshake::probe(Path& path) {
    Core& core = peer_.core;
    ++core.counters.probes_sent;
    if (peer_.is_extended()) {
        if (ry_header* probe = peer_.reporter.send_control(path, wire::Kind::probe)) {
            field::ProbeNonce::set(*probe, path.nonce(core.now));
        }
        if (!interval()) return;
    }
    if (Transit* ping = core.traffic.send_control(path)) {
        ping->header.type = RY_GET;
        wire::Handle{core.self.ping_cookie(), path.nonce(core.now)}.write_to(ping->header);
        field::GetPortal::set(ping->header, wire::ping_portal);
        field::MatchBits::set(ping->header, wire::ping_match_bits);
        field::GetLength::set(ping->header, RY_INLINE_BYTES);
    }
}

ry_verdict Handshake::receive(Path& path, const ry_arrival& arrival) {
    const ry_header& header = arrival.header;
    if (header.type == RY_GET) return pinged(path, arrival);
    const auto buffer = header.type != RY_ACK ? buffer_in(arrival) : std::nullopt;
    if (buffer && !peer_.core.trust.admits(path, *buffer)) return peer_.core.drop();
    if (header.type == RY_PUT) {
        pushed(path, arrival.header, buffer);
        return RY_CONSUMED;
    }
    const std::uint64_t nonce = field::ObjectCookie::get(header);
    const auto probe = peer_.paths.probe_of(path, nonce);
    if (!probe)
        return buffer && path.is_routed ? answered_by_another(path, nonce, *buffer) : peer_.core.drop();
    if (header.type == RY_ACK) {
        push_answered(probe->sent, header);
    } else if (buffer) {
        ping_answered(probe->path, probe->sent, *buffer);
    }
    settle_inquiries();
    return RY_CONSUMED;
}

/// A router may pass a ping to another NID of the same node, which we have yet to know as such.
ry_verdict Handshake::answered_by_another(Path& path, std::uint64_t nonce, const wire::PingBuffer& buffer) {
    for (const auto& entry : buffer.entries) {
        Peer* const asked = peer_.core.peers.find(entry.nid, peer_.pid);
        const auto probe = asked != nullptr ? asked->paths.probe_of(path, nonce) : std::nullopt;
        if (!probe) continue;
        asked->handshake.ping_answered(probe->path, probe->sent, buffer);
        asked->handshake.settle_inquiries();
        return RY_CONSUMED;
    }
    return peer_.core.drop();
}

void Handshake::ping_answered(Path& path, TimePoint sent, const wire::PingBuffer& buffer) {
    for (Inquiry& inquiry : inquiries_) {
        inquiry.reply = reply_from(buffer, peer_.core.now - sent);
        inquiry.is_answered = true;
    }
    if (peer_.gateway != nullptr) peer_.gateway->reports(buffer);
    if (peer_.is_extended()) {
        checked(path, sent, buffer);
        return;
    }
    refresh_until_ = long_ago;
    peer_.monitor.answered(path, sent, false);
    if (!peer_.is_plain && !wants_discovery()) return;
    if (buffer.trailer && peer_.core.config.extensions) {
        found_extended(path, buffer, *buffer.trailer);
    } else {
        found_plain(path, sent, buffer);
    }
}

/// The answer comes from a NID of an open association.
void Handshake::checked(Path& path, TimePoint sent, const wire::PingBuffer& buffer) {
    if (!buffer.trailer || buffer.trailer->mine != peer_.terms().mine) {
        if (sent >= peer_.association.opened_at) peer_.challenge.objection(path.remote());
        return;
    }
    refresh_until_ = long_ago;
    peer_.association.terms.hold_time = buffer.trailer->hold_time;
    peer_.monitor.answered(path, sent, false);
    if (announced_ != never) push(path);
    PeerTable& peers = peer_.core.peers;
    if (buffer.sequence > peer_.sequence ||
        (buffer.sequence == peer_.sequence && peers.has_won_a_claim(peer_, buffer))) {
        peers.adopt(peer_, buffer, path);
    }
}

bool Handshake::merges_with(const wire::PingBuffer& buffer) const {
    const Core& core = peer_.core;
    // A kernel knows no PIDs. It would file our NIDs under 12345, and push back to whoever has that.
    const bool would_mistake_us = peer_.pid == Pid::lustre && core.self.pid() != Pid::lustre;
    return core.config.multi_rail && core.config.discovery && buffer.multi_rail && buffer.discovery &&
           !would_mistake_us;
}

/// Without discovery a kernel takes each NID for a host, and expects its answers from the one that it asked.
/// So only NIDs that were configured together stay one peer. A gateway may forward from any of its NIDs.
void Handshake::adopt_plain(const Path& path, wire::PingBuffer buffer) {
    last_adopted_ = peer_.core.now;
    if (!merges_with(buffer)) {
        buffer.discovery = false;
        std::erase_if(buffer.entries, [&](const auto& entry) {
            const PeerNid* known = peer_.find_nid(entry.nid);
            return peer_.gateway == nullptr && entry.nid != path.remote() &&
                   (known == nullptr || !known->is_configured);
        });
        buffer.multi_rail = buffer.multi_rail && buffer.entries.size() > 1;
        for (const auto& other : peer_.paths) {
            if (peer_.sequence == 0 && other.get() != &path && other->last_heard != long_ago)
                peer_.known_as = other->interface.nid();
        }
    }
    peer_.core.peers.adopt(peer_, buffer, path);
}

void Handshake::found_plain(Path& path, TimePoint sent, const wire::PingBuffer& buffer) {
    if (peer_.association.exists()) peer_.end_association(Errc::peer_restarted);
    const bool is_new = !std::exchange(peer_.is_plain, true);
    if (is_new) awaits_first_push_ = merges_with(buffer);
    if (awaits_first_push_ || announced_ != never) push(path);
    if (buffer.sequence < peer_.sequence && sent < last_adopted_) {
        refresh();  // A push has overtaken this answer, or the peer has restarted. A fresh answer will tell.
    } else if (is_new || buffer.sequence != peer_.sequence) {
        adopt_plain(path, buffer);
    }
    peer_.monitor.answered(path, sent, true);
}

void Handshake::found_extended(Path& path, const wire::PingBuffer& buffer, const wire::Trailer& trailer) {
    PeerTable& peers = peer_.core.peers;
    if (!trailer.shares_a_version()) {
        peer_.has_ended(Errc::not_supported);
        return;
    }
    Peer* const known = peers.find(trailer.mine);
    if (known != nullptr && known != &peer_) {
        // Anybody can quote an incarnation. An open association learns of new NIDs only through its own.
        if (known->is_extended()) {
            peer_.find_nid(path.remote())->claimant = trailer.mine;
            known->handshake.refresh();
        } else {
            peers.adopt(*known, buffer, path);
        }
        return;
    }
    if (known == nullptr) {
        if (peer_.association.exists()) peer_.end_association(Errc::peer_restarted);
        peer_.associate(trailer);
    }
    push(path);
    if (known == nullptr || buffer.sequence > peer_.sequence) peers.adopt(peer_, buffer, path);
}

void Handshake::push(Path& path) {
    Core& core = peer_.core;
    if (core.now - last_push_ < interval().value_or(first_interval) / 2) return;
    Transit* push = core.traffic.send_control(path);
    if (push == nullptr) return;
    last_push_ = core.now;

    wire::PingBuffer buffer = core.self.ping_buffer();
    if (peer_.association.exists())
        buffer.trailer = core.trailer(peer_.terms().mine, peer_.association.my_tag);
    push->enclose(buffer.encode());
    push->header.type = RY_PUT;
    wire::Handle{core.self.ping_cookie(), path.nonce(core.now)}.write_to(push->header);
    field::PutPortal::set(push->header, wire::ping_portal);
    field::MatchBits::set(push->header, wire::ping_match_bits);
}

void Handshake::push_answered(TimePoint sent, const ry_header& header) {
    Association& association = peer_.association;
    const auto word = wire::KindWord::of(header);
    if (!word) {
        if (!peer_.is_plain) return;
        awaits_first_push_ = false;
    } else {
        if (word->kind != wire::Kind::welcome || !association.exists() || sent < association.made_at) return;
        const std::uint32_t status = field::WelcomeStatus::get(header);
        const wire::Tag tag{field::WelcomeTag::get(header)};
        const auto is = [&](wire::Welcome welcome) { return status == static_cast<std::uint32_t>(welcome); };
        if (is(wire::Welcome::no_common_version) && !association.is_open)
            peer_.has_ended(Errc::not_supported);
        if (!is(wire::Welcome::accepted) && !is(wire::Welcome::start_again)) return;

        if (is(wire::Welcome::accepted) && association.terms.tag == wire::Tag::none)
            association.terms.tag = tag;
        if (is(wire::Welcome::start_again) || tag != association.terms.tag || tag == wire::Tag::none) {
            peer_.contest();
            return;
        }
        peer_.open_association();
    }
    if (sent >= announced_) announced_ = never;
    peer_.monitor.look_again();
    peer_.wake();
}

}  // namespace railyard::engine

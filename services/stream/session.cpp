#include "services/stream/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "services/stream/errors.hpp"

namespace railyard::stream {

namespace {

/// Chunks may queue on a rail that has slowed for longer than any outage that a stream should sit out. So its
/// messages have in effect no deadline, and on_tick() looks for silence instead.
constexpr Duration far_deadline = std::chrono::days{365};

// The user word of a PUT: its kind, below the number of its chunk.
constexpr unsigned kind_width = 8;
constexpr std::uint64_t kind_mask = 255;

/// As much as may be sent, cut between UTF-8 characters.
std::string_view shortened(std::string_view reason) {
    if (reason.size() <= max_reason) return reason;
    std::size_t length = max_reason;
    while (length > 0 && (static_cast<unsigned char>(reason[length]) & 0xc0U) == 0x80U) --length;
    return reason.substr(0, length);
}

}  // namespace

Session::Session(Endpoint& endpoint, Setup setup, std::span<std::byte> inbound_ring,
                 std::span<std::byte> outbound_ring)
    : endpoint_{endpoint},
      setup_{std::move(setup)},
      inbound_ring_{inbound_ring},
      inbound_{inbound_ring},
      outbound_{outbound_ring} {}

void Session::start() {
    post_buffers();
    ticket_of(endpoint_.alarm(tick()));
}

void Session::post_buffers() {
    posts_.push_back(ticket_of(endpoint_.post({.portal = portal,
                                               .match_bits = match_bits(setup_.side, Kind::open, setup_.id),
                                               .ignore_bits = ring_kind_bits,
                                               .from = setup_.peer,
                                               .memory = inbound_ring_,
                                               .placement = Placement::at_its_offset,
                                               .uses = Post::unlimited})));
    posts_.push_back(ticket_of(endpoint_.post({.portal = portal,
                                               .match_bits = match_bits(setup_.side, Kind::abort, setup_.id),
                                               .from = setup_.peer,
                                               .memory = peer_reason_,
                                               .truncate = true})));
}

void Session::send_open() {
    rebuff_.reset();
    submit(Kind::open,
           {.match_bits = match_bits(Side::listener, Kind::open, StreamId{setup_.options.service}),
            .header_data = Greeting{setup_.id, setup_.options.window}.encode()});
}

void Session::accept(Bytes peer_window) {
    identified_ = open_ = true;
    outbound_.open(peer_window);
    send(Kind::accept, Greeting{setup_.id, setup_.options.window}.encode());
}

void Session::consume(Bytes count) {
    if (closing_) return;
    inbound_.consume(count);
    read_ += count;
    advance();
}

void Session::commit(Bytes count) {
    if (count.is_zero()) return;
    if (over_) return fail(left_unread(setup_.peer_name));
    outbound_.commit(count);
    advance();
}

void Session::finish() {
    if (std::exchange(finished_, true) || over_) return;
    send(Kind::end, outbound_.written().count());
}

void Session::close() {
    closing_ = true;
    finish();
    advance();
}

void Session::abort(std::string_view reason) {
    if (over_ && closing_) return;
    fail_aloud({Errc::cancelled, fmt::format("the stream with {} was aborted: {}", setup_.peer_name, reason)},
               reason);
}

void Session::handle(const Event& event) {
    switch (event.kind) {
        case EventKind::put_received:
            // If it broke off, the peer has failed, and says why or falls silent.
            if (event.ok()) on_message(event);
            break;
        case EventKind::put_done: on_sent(event); break;
        case EventKind::peer_ended:
            if (identified_ && event.peer.incarnation == setup_.peer.incarnation &&
                event.peer.pid == setup_.peer.pid) {
                on_peer_end(event.error);
            }
            break;
        case EventKind::alarm:
        case EventKind::unlinked:
            if (over_) break;
            if (event.error != Errc::none) return fail(broken(setup_.peer_name, Errc::shut_down));
            if (event.kind == EventKind::alarm) on_tick();
            break;
        case EventKind::atomic_done:
        case EventKind::atomic_received:
        case EventKind::get_done:
        case EventKind::get_served: break;
    }
    advance();
}

void Session::on_message(const Event& event) {
    const Kind kind = kind_of(event.match_bits);
    if (over_) {
        // A peer that has said its own last word may leave without acknowledging ours.
        if (kind == Kind::closed || kind == Kind::abort) lingering_ = false;
        return;
    }
    hear_from(event.peer);
    if (kind != Kind::data && kind != Kind::abort && !event.length.is_zero()) {
        return reject("a payload in a message that has none");
    }
    const Bytes count{event.header_data};
    switch (kind) {
        case Kind::accept: return on_accept(Greeting::decode(event.header_data));
        case Kind::data:
            if (!inbound_.arrive(count, event.offset, event.length)) reject("data that is out of place");
            return;
        case Kind::credit:
            if (!outbound_.credit(count)) reject("credit for bytes that were never sent");
            return;
        case Kind::end:
            if (!inbound_.end_at(count)) reject("an end that is out of place");
            return;
        case Kind::closed: return on_closed(count);
        case Kind::abort:
            return fail(aborted_by(setup_.peer_name, static_cast<Cause>(event.header_data & kind_mask),
                                   {peer_reason_.data(), event.length.count()}));
        default: return;  // Of a later version.
    }
}

void Session::on_accept(const Greeting& greeting) {
    if (open_ || greeting.version != version || greeting.window.is_zero()) return reject("an invalid accept");
    open_ = true;
    outbound_.open(greeting.window);
}

void Session::on_closed(Bytes peer_has_read) {
    if (!inbound_.is_whole() || peer_has_read > outbound_.written())
        return reject("a close that is out of place");
    if (peer_has_read < outbound_.written()) return fail(left_unread(setup_.peer_name));
    outbound_.deliver_all();
    over_ = true;
}

void Session::on_sent(const Event& event) {
    const auto kind = static_cast<Kind>(event.user & kind_mask);
    if (kind == Kind::closed || kind == Kind::abort) {
        lingering_ = false;
        return withdraw();
    }
    if (over_) return;
    if (kind == Kind::open && event.outcome == Outcome::not_carried_out) {
        heard_ = true;
        rebuff_ = event.error;
        return;
    }
    if (event.error == Errc::queue_full) return turned_away_.push_back(event);
    if (!event.ok()) return on_peer_end(event.error);

    hear_from(event.peer);
    if (kind == Kind::data) outbound_.deliver(event.user >> kind_width);
    if (kind == Kind::credit) --credits_in_flight_;
    if (kind == Kind::end) end_delivered_ = true;
}

void Session::on_peer_end(Errc cause) {
    if (over_) return;
    if (inbound_.is_whole() && is_delivered()) {
        over_ = true;
    } else {
        fail(broken(setup_.peer_name, cause));
    }
}

void Session::on_tick() {
    outbound_.pass(tick());
    silence_ = std::exchange(heard_, false) ? Duration::zero() : silence_ + tick();
    // An idle stream is silent for up to two ticks with no outage.
    if (silence_ >= 2 * tick()) judge_silence();
    if (over_) return;
    send_turned_away();
    if (identified_ && silence_ > Duration::zero() && credits_in_flight_ == 0) send_credit();
    ticket_of(endpoint_.alarm(tick()));
}

void Session::judge_silence() {
    const PeerStatus peer = endpoint_.status_of(setup_.peer).value_or(PeerStatus{});
    // A dead rail never refuses, so the node cannot prove this peer's end. A stream need not wait for proof.
    if (peer.is_refusing && (identified_ || silence_ >= setup_.options.patience)) {
        fail(refusing(setup_.peer_name, peer.trouble));
    } else if (silence_ - 2 * tick() >= setup_.options.timeout) {
        fail(silent(setup_.peer_name, setup_.options.timeout, peer.trouble));
    }
}

void Session::send_turned_away() {
    for (const Event& event : std::exchange(turned_away_, {})) {
        const auto kind = static_cast<Kind>(event.user & kind_mask);
        if (over_) return;
        if (kind != Kind::data) {
            send(kind, event.header_data);
            continue;
        }
        const auto chunk =
            outbound_.chunk(event.user >> kind_width, Bytes{event.header_data}, event.requested);
        outbound_.resent(chunk, send_chunk(chunk));
    }
}

Ticket Session::send_chunk(const Outbound::Chunk& chunk) {
    return submit(Kind::data,
                  {.data = chunk.bytes, .offset = chunk.offset, .header_data = chunk.position.count()},
                  chunk.number);
}

void Session::hear_from(const PeerId& peer) {
    heard_ = true;
    if (std::exchange(identified_, true)) return;
    // The NID that was dialled may pass to another node, as a lease does. The incarnation cannot.
    const bool has_better_name = setup_.peer.incarnation != peer.incarnation;
    setup_.peer = peer;
    if (has_better_name && !over_) post_buffers();
}

void Session::advance() {
    if (over_) return;
    if (closing_) inbound_.discard();
    if (inbound_.owes_credit()) send_credit();
    while (!over_) {
        const auto chunk = outbound_.next();
        if (!chunk) break;
        outbound_.sent(*chunk, send_chunk(*chunk));
    }
    if (closing_ && !over_ && is_delivered()) {
        over_ = lingering_ = true;
        send(Kind::closed, read_.count());
    }
}

void Session::send_credit() {
    ++credits_in_flight_;
    send(Kind::credit, inbound_.grant().count());
}

void Session::send(Kind kind, std::uint64_t header_data, ConstBuffer payload) {
    submit(kind, {.data = std::move(payload), .header_data = header_data});
}

Ticket Session::submit(Kind kind, Put put, std::uint64_t number) {
    const Side other = setup_.side == Side::connector ? Side::acceptor : Side::connector;
    if (kind != Kind::open) put.match_bits = match_bits(other, kind, setup_.id);
    put.to = setup_.peer;
    put.portal = portal;
    // Without extensions, nothing sends a lost message again, and only its deadline shows the loss.
    const bool is_plain = identified_ && setup_.peer.incarnation == Incarnation::any;
    put.timeout = is_plain ? setup_.options.timeout : far_deadline;
    put.user = number << kind_width | static_cast<std::uint64_t>(kind);
    return ticket_of(endpoint_.put(std::move(put)));
}

Ticket Session::ticket_of(const Result<Ticket>& submitted) {
    if (submitted) return *submitted;
    lingering_ = false;
    if (!over_) fail(submitted.error());
    return Ticket::none;
}

void Session::reject(std::string_view what) {
    fail_aloud(
        {Errc::protocol, fmt::format("{} broke the stream protocol: it sent {}", setup_.peer_name, what)},
        fmt::format("it was sent {}", what));
}

void Session::fail_aloud(Error error, std::string_view reason) {
    if (over_) return fail(std::move(error));
    // The buffers stay posted until the reason is there, or the peer would first learn that they are gone.
    lingering_ = true;
    fail(std::move(error));
    own_reason_ = shortened(reason);
    send(Kind::abort, static_cast<std::uint64_t>(Cause::aborted), own_reason_);
}

void Session::fail(Error error) {
    if (failure_) return;
    failure_ = std::move(error);
    over_ = true;
    outbound_.for_each_undelivered([this](Ticket ticket) { endpoint_.cancel(ticket); });
    if (!lingering_) withdraw();
}

void Session::withdraw() {
    for (Ticket& post : posts_) {
        if (post != Ticket::none) endpoint_.cancel(std::exchange(post, Ticket::none));
    }
}

bool Session::is_delivered() const { return end_delivered_ && outbound_.delivered() == outbound_.written(); }

Duration Session::tick() const { return std::clamp<Duration>(setup_.options.timeout / 8, 1ms, 500ms); }

}  // namespace railyard::stream

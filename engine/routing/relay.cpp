#include "engine/routing/relay.hpp"

#include <utility>

#include "engine/core.hpp"
#include "engine/routing/next_hop.hpp"
#include "wire/buffer.hpp"

namespace railyard::engine {
namespace {

/// Only a message that provably never left is tried again.
constexpr std::uint8_t most_relay_attempts = 3;
constexpr Duration trace_interval = 1s;
constexpr Duration host_silence = 1s;
/// More than probes move between two looks.
constexpr std::uint64_t least_movement = 4096;

}  // namespace

Cargo Cargo::of(const ry_header& header, bool extensions) {
    const bool is_marked = extensions && wire::field::InterfaceCookie::get(header) == wire::mark;
    const auto word = extensions ? wire::KindWord::of(header) : std::nullopt;
    const bool is_urgent = is_marked || (word && word->has(wire::KindWord::urgent));
    const bool is_small = Bytes{header.payload_length} <= Router::small_buffer;
    const std::uint8_t with_payload = is_small ? 1 : 2;
    return {.pool = header.payload_length == 0 ? std::uint8_t{0} : with_payload,
            .is_repeatable = is_marked || word,
            .is_control = (is_urgent && is_small) || (word && header.type == RY_ACK)};
}

Relay::Relay(Core& core, const ry_arrival& arrival, Cargo its_cargo, const ry_segment& its_buffer,
             Account& of_sender, Account& of_destination)
    : header{arrival.header},
      from{arrival.from},
      cargo{its_cargo},
      buffer{its_buffer},
      came_at{core.now},
      sender{of_sender},
      destination{of_destination},
      core_{core} {}

ry_verdict Relay::start(Path& last_hop, const ry_arrival& arrival) {
    if (arrival.payload == nullptr && header.payload_length > 0) {
        core_.traffic.receive(last_hop, arrival.token, payload(), *this);
        return RY_WANTED;
    }
    wire::scatter(payload(), arrival.payload);
    has_arrived();
    return RY_CONSUMED;
}

void Relay::has_arrived() {
    moved_at_ = never;
    stall_ = {};
    is_unanswered_ = false;
    destination.outgoing.push_back(*this);
    send();
}

void Relay::send() {
    const auto [path, route] = core_.router.has_stopped()
                                   ? NextHop{}
                                   : next_hop(core_, wire::from_abi(header.dest), wire::from_abi(from));
    if (path == nullptr) return core_.router.finish(*this, "no interface or route that is up leads there");
    if (route != nullptr) trace(*route, *path);
    Transit& transit = core_.traffic.send(*path, payload(), this, cargo.is_control);
    transit.header = header;
    if (route == nullptr) transit.header.dest = path->dest;
    ++path->outbox.relays;
    path->outbox.relayed += queue_weight(header);
    if (!cargo.is_repeatable) ++path->outbox.plain_relays;
    path->peer->monitor.carries(*path);
}

/// LNet counts no hops. So a message that passes from gateway to gateway now and then has a tracer go ahead
/// of it: an ACK between the same ends, which every router treats alike and the destination ignores.
void Relay::trace(Route& route, Path& path) {
    if (wire::ProcessEqual{}(header.src, from) || core_.now - route.last_traced < trace_interval) return;
    Transit* tracer = core_.traffic.send_control(path);
    if (tracer == nullptr) return;
    route.last_traced = core_.now;
    tracer->header = {
        .dest = header.dest, .src = header.src, .type = RY_ACK, .payload_length = 0, .command{}};
    route.tracer = core_.random.next();
    wire::Handle{core_.self.ping_cookie(), *route.tracer}.write_to(tracer->header);
}

void Relay::give_up(const char* cause) {
    given_up_for_ = cause;
    core_.traffic.fence_all(*this);
}

void Relay::watch() {
    const ry_link_facts facts = path().interface.query(path().link.peer);
    const std::uint64_t moved = facts.moved_bytes;
    is_unanswered_ = facts.silent_ns != RY_NEVER && Duration{facts.silent_ns} >= host_silence;
    if (moved - std::exchange(moved_bytes_, moved) > least_movement || moved_at_ == never)
        moved_at_ = core_.now;
    stall_ = core_.now - moved_at_;
}

bool Relay::is_safe_to_give_up() {
    const Transit& transit = copies().front();
    const Peer* const next = transit.path.peer;
    return !transit.is_with_driver || next == nullptr || next->monitor.may_close(transit.path);
}

void Relay::released(const Transit& transit, ry_outcome outcome, Bytes /*fetched*/) {
    const auto fail = [&](const char* cause) {
        core_.router.finish(*this, given_up_for_ != nullptr ? given_up_for_ : cause);
    };
    if (transit.kind == TransitKind::receive) {
        return outcome == RY_DONE && given_up_for_ == nullptr ? has_arrived()
                                                              : fail("the link from its sender broke");
    }
    Outbox& outbox = transit.path.outbox;
    --outbox.relays;
    outbox.relayed -= queue_weight(header);
    if (!cargo.is_repeatable) {
        --outbox.plain_relays;
        transit.path.last_plain = core_.now;
    }
    if (outcome == RY_DONE) return core_.router.finish(*this, nullptr);
    if (outcome != RY_NEVER_LEFT) return fail("the link to the next hop broke");
    // One that was only recalled from a path in doubt has not been tried.
    if (transit.is_with_driver) ++attempts_;
    if (given_up_for_ != nullptr || attempts_ == most_relay_attempts)
        return fail("the next hop cannot be reached");
    send();
}

}  // namespace railyard::engine

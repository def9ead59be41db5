#include "engine/routing/relay.hpp"

#include "engine/core.hpp"
#include "engine/routing/next_hop.hpp"
#include "wire/buffer.hpp"

namespace railyard::engine {
namespace {

/// Only a message that provably never left is tried again.
constexpr std::uint8_t most_relay_attempts = 3;
constexpr Duration trace_interval = 1s;

}  // namespace

Cargo Cargo::of(const ry_header& header, bool extensions) {
    const bool is_marked = extensions && wire::field::InterfaceCookie::get(header) == wire::mark;
    const bool is_stamped = extensions && wire::KindWord::of(header).has_value();
    const bool is_small = Bytes{header.payload_length} <= Router::small_buffer;
    const std::uint8_t with_payload = is_small ? 1 : 2;
    return {.pool = header.payload_length == 0 ? std::uint8_t{0} : with_payload,
            .is_repeatable = is_marked || is_stamped,
            .is_control = (is_marked && is_small) || (is_stamped && header.type == RY_ACK)};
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
    if (destination.outgoing.empty()) destination.moved_at = core_.now;
    destination.outgoing.push_back(*this);
    send();
}

void Relay::send() {
    const auto [path, route] = core_.router.has_stopped()
                                   ? NextHop{}
                                   : next_hop(core_, wire::from_abi(header.dest), wire::from_abi(from));
    if (path == nullptr) return core_.router.finish(*this, false);
    if (route != nullptr) trace(*route, *path);
    ++attempts_;
    Transit& transit = core_.traffic.relay(*path, header, payload(), this, cargo.is_control);
    if (route == nullptr) transit.header.dest = path->dest;
    ++path->outbox.relays;
    path->outbox.relayed += queue_weight(header);
    if (!cargo.is_repeatable) path->last_plain = core_.now;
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
    wire::Handle{core_.self.ping_cookie(), route.serial}.write_to(tracer->header);
    wire::field::MatchBits::set(tracer->header, core_.self.request_cookie());
}

void Relay::give_up() {
    is_given_up_ = true;
    core_.traffic.fence_all(*this);
}

void Relay::released(const Transit& transit, ry_outcome outcome, Bytes /*fetched*/) {
    if (transit.kind == TransitKind::receive) {
        if (outcome == RY_DONE && !is_given_up_) return has_arrived();
        return core_.router.finish(*this, false);
    }
    --transit.path.outbox.relays;
    transit.path.outbox.relayed -= queue_weight(header);
    if (outcome == RY_NEVER_LEFT && !is_given_up_ && attempts_ < most_relay_attempts) return send();
    core_.router.finish(*this, outcome == RY_DONE);
}

}  // namespace railyard::engine

// What a router drops so that one destination that has stopped does not stop the others.
//
// While nothing waits for a buffer, only `peer_timeout` drops anything.
#include <algorithm>

#include "engine/core.hpp"
#include "engine/routing/router.hpp"

namespace railyard::engine {
namespace {

/// A destination that takes nothing for this long may lose what its senders will repeat.
constexpr Duration destination_stall = 100ms;
/// For what nobody will repeat, and for a message that may be half sent.
constexpr Duration long_destination_stall = 2s;
constexpr Duration sender_stall = 5s;
constexpr Duration idle_buffer_time = 5s;

}  // namespace

bool Router::is_hopeless(const ry_arrival& arrival, Cargo cargo) {
    const auto destination = destinations_.find(arrival.header.dest);
    return destination != destinations_.end() &&
           is_hopeless(destination->second, cargo, terms_of(wire::from_abi(arrival.from.nid).net()).timeout);
}

bool Router::is_hopeless(Account& destination, Cargo cargo, Duration timeout) const {
    if (destination.outgoing.empty()) return false;
    const Duration stall = core_.now - destination.moved_at;
    if (cargo.is_repeatable) return stall >= destination_stall;
    const Path& path = destination.outgoing.front().path();
    return timeout != Duration::max() && stall >= long_destination_stall && path.is_blamed();
}

bool Router::is_in_the_way(Relay& relay, Duration timeout) const {
    if (!relay.is_whole()) return relay.cargo.is_repeatable && core_.now - relay.came_at >= sender_stall;
    Account& destination = relay.destination;
    const bool is_first = &destination.outgoing.front() == &relay;
    return is_hopeless(destination, relay.cargo, timeout) &&
           (!is_first || core_.now - destination.moved_at >= long_destination_stall);
}

void Router::patrol() {
    const TimePoint now = core_.now;
    const auto timeout_of = [&](const ry_process& from) {
        return terms_of(wire::from_abi(from.nid).net()).timeout;
    };
    bool is_anybody_held_up = false;
    visit_each(waiting_, [&](Waiting& waiting) {
        if (now - waiting.since >= timeout_of(waiting.arrival.from) ||
            is_hopeless(waiting.arrival, waiting.cargo)) {
            warn(waiting.arrival.header, "there is no room, and that destination takes nothing");
            drop();
            release(waiting, true);
        } else {
            is_anybody_held_up = is_anybody_held_up || now - waiting.since >= quick_patrol;
        }
    });
    for (Relay& relay : relays_) {
        const Duration timeout = timeout_of(relay.from);
        if (now - relay.came_at >= timeout) {
            warn(relay.header, "it has been here for `peer_timeout`");
            relay.give_up();
        } else if (is_anybody_held_up && is_in_the_way(relay, timeout)) {
            warn(relay.header, "it is stuck, and others need its buffer");
            relay.give_up();
        }
    }
    has_room_to_give_ = !waiting_.empty();

    if (now - last_tidied_ >= idle_buffer_time) {
        last_tidied_ = now;
        for (BufferPool& pool : pools_) pool.release_if_unused();
    }
    if (!relays_.empty() || !waiting_.empty() || std::ranges::any_of(pools_, &BufferPool::has_memory))
        patrol_timer_.set(now + (waiting_.empty() ? slow_patrol : quick_patrol));
}

}  // namespace railyard::engine

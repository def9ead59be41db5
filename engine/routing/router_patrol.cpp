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

/// Some drivers show no progress until a message has left, so a destination is allowed its usual pace.
bool is_lost_on(Account& destination, Cargo cargo, Duration timeout) {
    if (destination.outgoing.empty()) return false;
    Relay& first = destination.outgoing.front();
    if (cargo.is_repeatable) return first.stall() >= destination_stall + 2 * destination.pace;
    return timeout != Duration::max() && first.stall() >= long_destination_stall && first.is_cut_off();
}

bool is_in_the_way(Relay& relay, Duration timeout) {
    if (!relay.is_whole()) return relay.stall() >= sender_stall;
    if (!is_lost_on(relay.destination, relay.cargo, timeout)) return false;
    // A link whose far host is gone has nothing more to lose.
    if (!relay.cargo.is_repeatable) return true;
    const bool is_first = &relay.destination.outgoing.front() == &relay;
    return relay.is_safe_to_give_up() && (!is_first || relay.stall() >= long_destination_stall);
}

}  // namespace

Duration Router::timeout_of(const ry_process& sender) const {
    return terms_of(wire::from_abi(sender.nid).net()).timeout;
}

bool Router::is_hopeless(const ry_arrival& arrival, Cargo cargo) {
    const auto destination = destinations_.find(arrival.header.dest);
    return destination != destinations_.end() &&
           is_lost_on(destination->second, cargo, timeout_of(arrival.from));
}

void Router::give_up_the_stuck(bool is_anybody_held_up) {
    for (Relay& relay : relays_) {
        const Duration timeout = timeout_of(relay.from);
        if (core_.now - relay.came_at >= timeout) {
            relay.give_up("it has been here for `peer_timeout`");
        } else if (is_anybody_held_up && is_in_the_way(relay, timeout)) {
            relay.give_up("it is stuck, and others need its buffer");
        }
    }
}

void Router::tidy() {
    last_tidied_ = core_.now;
    for (BufferPool& pool : pools_) pool.release_if_unused();
    // An account whose messages never got a buffer has no relay to close it.
    for (Accounts* accounts : {&senders_, &destinations_}) {
        if (accounts->size() > most_idle_accounts)
            std::erase_if(*accounts, [](const auto& each) { return each.second.is_empty(); });
    }
}

void Router::patrol() {
    const TimePoint now = core_.now;
    for (Relay& relay : relays_) {
        const bool is_under_way = !relay.is_whole() || &relay.destination.outgoing.front() == &relay;
        if (is_under_way && now - relay.came_at >= quick_patrol) relay.watch();
    }
    bool is_anybody_held_up = false;
    visit_each(waiting_, [&](Waiting& waiting) {
        const bool is_late = now - waiting.since >= timeout_of(waiting.arrival.from);
        if (is_late || is_hopeless(waiting.arrival, waiting.cargo)) {
            drop(waiting.arrival.header, is_late ? "it has had no buffer for `peer_timeout`" : takes_nothing);
            release(waiting, true);
        } else {
            is_anybody_held_up = is_anybody_held_up || now - waiting.since >= quick_patrol;
        }
    });
    give_up_the_stuck(is_anybody_held_up);
    has_room_to_give_ = !waiting_.empty();
    if (now - last_tidied_ >= idle_buffer_time) tidy();
    if (!relays_.empty() || !waiting_.empty() || std::ranges::any_of(pools_, &BufferPool::has_memory))
        patrol_timer_.set(now + (waiting_.empty() ? slow_patrol : quick_patrol));
}

}  // namespace railyard::engine

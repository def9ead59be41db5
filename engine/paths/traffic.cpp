#include "engine/paths/traffic.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/peers/peer.hpp"

namespace railyard::engine {
namespace {

constexpr std::uint32_t most_control_per_path = 64;

std::uint32_t left_of(std::uint32_t limit, const Credits& credits) {
    return limit == 0 ? std::numeric_limits<std::uint32_t>::max() : limit - std::min(limit, credits.in_use);
}

}  // namespace

std::shared_ptr<Credits> Traffic::credits_of(const ry_process& next_hop) {
    std::weak_ptr<Credits>& known = hop_credits_[next_hop];
    if (auto credits = known.lock()) return credits;
    std::shared_ptr<Credits> credits{new Credits, [this, next_hop](Credits* last) {
                                         hop_credits_.erase(next_hop);
                                         delete last;
                                     }};
    known = credits;
    return credits;
}

Transit& Traffic::make(Path& path, TransitKind kind, const ry_buffer& buffer, TransitOwner* owner) {
    Transit& transit = pool_.make(path, kind, buffer, owner);
    transit.header.dest = path.dest;
    transit.header.src = path.local;
    if (owner != nullptr) owner->copies().push_back(transit);
    ++path.outbox.transits;
    return transit;
}

Transit& Traffic::send(Path& path, const ry_buffer& buffer, TransitOwner* owner, bool is_urgent) {
    // The other half is for the node's own probes and reports.
    if (is_urgent && path.outbox.control_count < most_control_per_path / 2)
        return queue_control(path, buffer, owner);
    Transit& transit = make(path, TransitKind::data, buffer, owner);
    path.outbox.data.push_back(transit);
    ++path.outbox.data_count;
    ++path.outbox.data_queued;
    if (!is_listed(path)) unflushed_.push_back(path);
    return transit;
}

Transit* Traffic::send_control(Path& path) {
    if (path.outbox.control_count >= most_control_per_path) return nullptr;
    return &queue_control(path, {}, nullptr);
}

Transit& Traffic::queue_control(Path& path, const ry_buffer& buffer, TransitOwner* owner) {
    Transit& transit = make(path, TransitKind::control, buffer, owner);
    transit.flags = RY_MSG_PRIORITY;
    path.outbox.control.push_back(transit);
    ++path.outbox.control_count;
    move_to(unflushed_, path);
    return transit;
}

void Traffic::recall_relays(Path& path) {
    if (path.outbox.relays == 0) return;
    for (List<Transit>* queue : {&path.outbox.control, &path.outbox.data}) {
        visit_each(*queue, [&](Transit& transit) {
            if (!wire::ProcessEqual{}(transit.header.src, path.local)) fence(transit);
        });
    }
}

void Traffic::receive(Path& path, std::uint64_t token, const ry_buffer& buffer, TransitOwner& owner) {
    give_to_recv(make(path, TransitKind::receive, buffer, &owner), token);
}

void Traffic::serve(Path& path, std::uint64_t token, std::vector<std::uint8_t> payload) {
    Transit& transit = make(path, TransitKind::receive, {}, nullptr);
    transit.enclose(std::move(payload));
    give_to_recv(transit, token);
}

void Traffic::give_to_recv(Transit& transit, std::uint64_t token) {
    transit.is_with_driver = true;
    with_drivers_.push_back(transit);
    transit.path.interface.recv(token, &transit);
}

void Traffic::count_received(Path& path, Bytes payload) {
    ++counters_.messages_received;
    ++path.messages;
    path.received += payload;
    Totals& totals = totals_[path.interface.index()];
    totals.received += payload;
    ++totals.messages_received;
}

void Traffic::fence(Transit& transit) {
    if (std::exchange(transit.is_fenced, true)) return;
    if (!transit.is_with_driver) leave(transit);
    fences_.push_back(transit);
}

void Traffic::fence_all(TransitOwner& owner) {
    for (Transit& transit : owner.copies()) fence(transit);
}

void Traffic::make_room_for_copy(TransitOwner& owner, bool is_receiving) {
    Transit* older = nullptr;
    for (Transit& transit : owner.copies()) {
        if (transit.is_fenced || (transit.kind == TransitKind::receive) != is_receiving) continue;
        if (older != nullptr) fence(*older);
        older = &transit;
    }
}

void Traffic::retire(std::unique_ptr<Path> path) {
    path->peer = nullptr;
    resume(*path);
    retired_.push_back(std::move(path));
}

void Traffic::resume_link(Path& path) {
    unflushed_.splice(unflushed_.end(), path.peer_credits->waiting);
    resume(path);
}

void Traffic::resume_retired() {
    for (const auto& path : retired_) resume(*path);
}

void Traffic::run_fences() {
    while (!fences_.empty()) {
        Transit& transit = pop(fences_);
        if (transit.is_with_driver) {
            ++counters_.fences;
            transit.path.interface.fence(transit);
        } else {
            finalize(transit, RY_NEVER_LEFT, {});
        }
    }
}

void Traffic::flush() {
    run_fences();
    // Those that have waited for an interface's credits go first, in turn.
    for (Totals* totals : running_) {
        List<Path>& waiting = totals->credits.waiting;
        while (!waiting.empty() && left_of(waiting.front().interface_credit_limit(), totals->credits) > 0) {
            flush(pop(waiting));
        }
    }
    while (!returned_.empty()) serve_waiting(pop(returned_));
    while (!unflushed_.empty()) flush(pop(unflushed_));
    std::erase_if(retired_, [](const auto& path) { return path->outbox.transits == 0; });
}

/// In turn: those that get nothing keep their places.
void Traffic::serve_waiting(Credits& credits) {
    List<Path> turn;
    List<Path> passed_over;
    turn.swap(credits.waiting);
    while (!turn.empty()) {
        Path& path = pop(turn);
        if (!flush(path) && !credits.waiting.empty() && &credits.waiting.back() == &path)
            move_to(passed_over, path);
    }
    credits.waiting.splice(credits.waiting.begin(), passed_over);
}

std::uint32_t Traffic::credits_for(const Path& path) const {
    return std::min(left_of(path.peer_credit_limit(), *path.peer_credits),
                    left_of(path.interface_credit_limit(), totals(path.interface).credits));
}

bool Traffic::flush(Path& path) {
    if (path.peer == nullptr && path.interface.nid() != wire::from_abi(path.local.nid)) {
        // These name a source that the interface no longer is.
        for (List<Transit>* queue : {&path.outbox.control, &path.outbox.data}) {
            while (!queue->empty()) fence(queue->front());
        }
        return false;
    }
    batch_.clear();
    for (Transit& transit : path.outbox.control) batch_.push_back(&transit);
    std::uint32_t credits = credits_for(path);
    for (auto next = path.outbox.data.begin(); next != path.outbox.data.end() && credits > 0;
         ++next, --credits) {
        batch_.push_back(&*next);
    }
    const std::size_t taken =
        batch_.empty() ? 0 : std::min(path.interface.send(path.link, batch_), batch_.size());
    for (std::size_t index = 0; index < taken; ++index) hand_over(static_cast<Transit&>(*batch_[index]));

    if (taken > 0 && path.hop != nullptr) path.hop->peer->monitor.carries(*path.hop);

    // A driver that is full says when it has room, perhaps by finalizing another path's message.
    if (taken < batch_.size() || !path.outbox.data.empty()) {
        const bool is_for_link =
            taken < batch_.size() || left_of(path.peer_credit_limit(), *path.peer_credits) == 0;
        (is_for_link ? *path.peer_credits : totals_[path.interface.index()].credits).waiting.push_back(path);
    }
    return taken > 0;
}

void Traffic::hand_over(Transit& transit) {
    Path& path = transit.path;
    Totals& totals = totals_[path.interface.index()];
    transit.is_with_driver = true;
    move_to(with_drivers_, transit);
    ++counters_.messages_sent;
    ++path.messages;
    path.sent += Bytes{transit.header.payload_length};
    ++totals.messages_sent;
    totals.sent += Bytes{transit.header.payload_length};
    if (transit.kind != TransitKind::data) return;

    --path.outbox.data_queued;
    transit.has_peer_credit = path.peer_credit_limit() != 0;
    transit.has_interface_credit = path.interface_credit_limit() != 0;
    if (transit.has_peer_credit) path.peer_credits->take();
    if (!transit.has_interface_credit) return;
    totals.credits.take();
    totals.credit_limit = path.interface_credit_limit();
}

void Traffic::finalize(Transit& transit, ry_outcome outcome, Bytes fetched) {
    Path& path = transit.path;
    Outbox& outbox = path.outbox;
    bool makes_room = transit.has_peer_credit;
    if (transit.kind == TransitKind::control) makes_room = outbox.control_count-- == most_control_per_path;
    if (transit.kind == TransitKind::data) {
        --outbox.data_count;
        if (!transit.is_with_driver) {
            --outbox.data_queued;
            makes_room = true;
        }
    }
    if (transit.has_interface_credit) --totals_[path.interface.index()].credits.in_use;
    if (transit.has_peer_credit) --path.peer_credits->in_use;
    if (!path.peer_credits->waiting.empty()) move_to(returned_, *path.peer_credits);
    if (!outbox.control.empty() || (!outbox.data.empty() && !is_listed(path))) move_to(unflushed_, path);
    if (makes_room && path.peer != nullptr) path.peer->wake();

    leave<OfOwner>(transit);
    leave<FenceDue>(transit);
    if (transit.owner != nullptr) transit.owner->released(transit, outcome, fetched);
    pool_.destroy(transit);
    --outbox.transits;
}

void Traffic::finalize_all_of(const Interface& interface) {
    std::erase(running_, &totals_[interface.index()]);
    visit_each(with_drivers_, [&](Transit& transit) {
        if (&transit.path.interface == &interface) finalize(transit, RY_MAY_HAVE_ARRIVED, {});
    });
}

void Traffic::finalize_all() {
    while (!with_drivers_.empty()) finalize(with_drivers_.front(), RY_MAY_HAVE_ARRIVED, {});
    run_fences();
    for (const auto& path : retired_) {
        for (List<Transit>* queue : {&path->outbox.control, &path->outbox.data}) {
            while (!queue->empty()) finalize(pop(*queue), RY_NEVER_LEFT, {});
        }
    }
    retired_.clear();
}

}  // namespace railyard::engine

// The target's window of numbers. What each kind of request does is in target_requests.cpp.
#include "engine/delivery/target.hpp"

#include <algorithm>

#include "engine/core.hpp"

namespace railyard::engine {

using wire::Kind;
using wire::Seq;
using wire::Status;

void Target::start_at(Seq first) {
    slots_.restart_at(first);
    floor_ = ack_ = first;
}

void Target::end_all(Errc reason) {
    while (!transfers_.empty()) transfers_.front().end(reason);
    while (!slots_.empty()) {
        if (Delivery* delivery = slots_.pop().delivery) delivery->let_go(reason);
    }
    delivery_count_ = 0;
    deferred_.clear();
    leave(*this);
}

ry_verdict Target::request(Path& path, const ry_arrival& arrival, wire::KindWord word,
                           const wire::Stamp& stamp) {
    if (stamp.lag >= peer_.core.limits.window) return peer_.core.drop();
    const Incoming incoming{path, arrival, word, wire::expand(stamp.seq, floor_)};
    raise_floor(incoming.seq - stamp.lag);
    if (incoming.seq < slots_.base() || std::exchange(slots_.reach(incoming.seq).is_seen, true))
        return again(incoming);

    if (wire::type_of(word.kind) != arrival.header.type) return end_with(incoming, Status::invalid);
    switch (word.kind) {
        case Kind::put:
        case Kind::get: return put_or_get(incoming);
        case Kind::open_put:
        case Kind::open_get: return open(incoming);
        case Kind::slice:
        case Kind::slice_get: return slice(incoming);
        case Kind::close: return close(incoming);
        case Kind::atomic: return atomic(incoming);
        default: return end_with(incoming, Status::invalid);
    }
}

ry_verdict Target::again(const Incoming& incoming) {
    ++peer_.core.counters.duplicates_dropped;
    if (slots_.holds(incoming.seq)) {
        Slot& slot = slots_[incoming.seq];
        if (slot.delivery != nullptr) return slot.delivery->admit(incoming.path, incoming.arrival, true);
        slot.result_is_owed = slot.result.has_value();
    }
    peer_.reporter.owe_again(incoming.path, incoming.seq);
    return RY_CONSUMED;
}

void Target::raise_floor(Seq floor) {
    if (floor <= floor_) return;
    floor_ = floor;
    while (!slots_.empty() && slots_.base() < floor) {
        if (Delivery* delivery = slots_.pop().delivery) {
            --delivery_count_;
            delivery->let_go(delivery->is_put() ? Errc::abandoned : Errc::none);
        }
    }
    if (slots_.base() < floor) slots_.restart_at(floor);
    advance();
}

void Target::carried_out(Seq seq, PathId path, Bytes length, bool was_truncated, bool report_now) {
    if (was_truncated) {
        end_with(seq, path, Status::ok, length.count());
        return;
    }
    detach_delivery(slots_[seq]);
    slots_[seq].ended_plainly = true;
    advance();
    peer_.reporter.owe(path, seq, length, report_now);
}

void Target::given_up(Seq seq, PathId path) { end_with(seq, path, Status::gone, 0); }

ry_verdict Target::end_with(const Incoming& incoming, Status status, std::uint64_t value) {
    // A GET ends plainly whatever came of it, since `ack` never answers one.
    slots_[incoming.seq].ended_plainly = incoming.arrival.header.type == RY_GET;
    end_with(incoming.seq, incoming.path.id, status, value);
    return RY_CONSUMED;
}

void Target::end_with(Seq seq, PathId path, Status status, std::uint64_t value) {
    Slot& slot = slots_[seq];
    detach_delivery(slot);
    slot.result = status;
    slot.value = value;
    slot.result_is_owed = true;
    advance();
    peer_.reporter.owe(path, seq, {}, true);
}

void Target::detach_delivery(Slot& slot) {
    if (std::exchange(slot.delivery, nullptr) != nullptr) --delivery_count_;
}

void Target::advance() {
    ack_ = std::max(ack_, slots_.base());
    while (ack_ < slots_.end() && slots_[ack_].ended_plainly) ++ack_;
    while (slots_.base() < ack_ && slots_[slots_.base()].delivery == nullptr &&
           !slots_[slots_.base()].result) {
        slots_.pop();
    }
    if (!slots_.empty()) peer_.reporter.want_floor();
}

}  // namespace railyard::engine

// The initiator's way out: operations become requests, and get a path as late as possible.
#include <algorithm>
#include <limits>

#include "engine/core.hpp"
#include "engine/delivery/initiator.hpp"

namespace railyard::engine {

using wire::Kind;

namespace {

/// Transfers finish one after another, rather than all at the end; only larger ones than this take turns.
constexpr Bytes transfer_turn = 8_MiB;

/// So few fit the smallest window of a path, and leave room in it for normal work.
constexpr std::uint8_t most_urgent_out = 16;
/// Normal work that waits gets one turn in nine.
constexpr std::uint8_t most_urgent_in_a_row = 8;

Kind kind_of_whole(Access access) {
    if (access == Access::atomic) return Kind::atomic;
    return access == Access::put ? Kind::put : Kind::get;
}

}  // namespace

void Initiator::enqueue(Operation& operation) {
    if (operation_count_ >= peer_.core.limits.operations_per_peer) {
        operation.cancel(Errc::queue_full);
        return;
    }
    if (lacks_atomics_for(operation)) {  // At once, however long the queue is.
        operation.cancel(Errc::not_supported);
        return;
    }
    operation.initiator = this;
    operations_.push_back(operation);
    lane(operation.order.priority).queue.push_back(operation);
    set_backlog(operation, operation.memory.size());
    if (operation_count_++ == 0 && !peer_.is_established()) peer_.handshake.begin();
    peer_.monitor.take_interest();
    peer_.wake();
}

bool Initiator::lacks_atomics_for(const Operation& operation) const {
    return operation.is_atomic() && peer_.is_established() && !(peer_.is_extended() && peer_.terms().atomics);
}

void Initiator::set_backlog(Operation& operation, Bytes backlog) {
    backlog_ = backlog_ - operation.backlog + backlog;
    operation.backlog = backlog;
}

void Initiator::pump() {
    if (!peer_.is_established()) return;
    if (!closes_.empty()) {
        visit_each(closes_, [&](Flight& close) {
            if (static_cast<Request&>(close).transfer < floor()) move_to(normal_.ready, close);
        });
    }
    while (send_next()) {
    }
}

void Initiator::wake() { peer_.wake(); }

bool Initiator::send_next() {
    if (urgent_.is_empty()) return send_normal();
    if (urgent_in_a_row_ < most_urgent_in_a_row && send_urgent()) return true;
    return send_normal() || send_urgent();
}

bool Initiator::send_copy(Request& request) {
    const auto picked = pick(peer_.paths.candidates(), request.operation, request.weight, true);
    if (picked) send(request, *picked);
    return picked.has_value();
}

bool Initiator::send_urgent() {
    if (urgent_out_ >= most_urgent_out || (peer_.is_extended() && next() - floor() >= peer_.terms().window))
        return false;
    if (Request* request = first_of(urgent_.ready)) return send_ready(*request);
    return !urgent_.queue.empty() && begin(urgent_.queue.front());
}

bool Initiator::send_normal() {
    if (Request* request = first_of(stranded_)) return send_copy(*request);
    // The last quarter of the window is kept free for urgent requests.
    if (peer_.is_extended() && next() - floor() >= peer_.terms().window / 4 * 3) return false;
    if (Request* request = first_of(normal_.ready)) return send_ready(*request);
    if (!opens_.empty() && open_transfers_ < peer_.terms().transfers) return send_ready(*first_of(opens_));
    if (cutting_ == nullptr && !transfers_.empty()) {
        cutting_ = &pop(transfers_);
        cut_this_turn_ = {};
        normal_.queue.push_back(*cutting_);
    }
    if (normal_.queue.empty()) return false;
    Operation& operation = normal_.queue.front();
    return operation.slicing.stage == Slicing::Stage::open ? cut_slice(operation) : begin(operation);
}

bool Initiator::begin(Operation& operation) {
    Core& core = peer_.core;
    const Order& order = operation.order;
    const Bytes size = operation.memory.size();
    const bool can_slice = peer_.is_extended() && peer_.terms().slicing && peer_.terms().transfers > 0;
    const bool must_slice =
        !operation.is_atomic() &&
        (size > Bytes{RY_MTU_BYTES} || order.offset > Bytes{std::numeric_limits<std::uint32_t>::max()});
    if (order.to.incarnation != Incarnation::any && order.to.incarnation != peer_.id().incarnation) {
        operation.cancel(Errc::peer_restarted);
        return true;
    }
    if ((must_slice && !can_slice) || lacks_atomics_for(operation)) {
        operation.cancel(Errc::not_supported);
        return true;
    }
    const Candidates& fit = peer_.paths.candidates();
    if (fit.paths.empty()) return false;

    leave(operation);
    operation.peer = peer_.id();
    if (must_slice || (can_slice && selection::worth_slicing(fit.views, size))) {
        operation.parameters.set(wire::Opening{size.count(), order.offset.count()});
        const Kind kind = operation.is_put() ? Kind::open_put : Kind::open_get;
        opens_.push_back(core.requests.make(core, *this, &operation, kind, Bytes{}, Bytes{}));
        return true;
    }
    set_backlog(operation, {});
    Request& request =
        core.requests.make(core, *this, &operation, kind_of_whole(order.access), Bytes{}, size);
    if (send_by_best_of(fit, request)) return true;
    make_ready(request);
    return false;
}

bool Initiator::cut_slice(Operation& operation) {
    Slicing& slicing = operation.slicing;
    const Bytes left = slicing.length - slicing.cut;
    const Candidates& fit = peer_.paths.candidates();
    const auto picked = pick(fit, &operation, std::min(left, selection::smallest_slice), false);
    if (!picked) return false;
    Core& core = peer_.core;
    const Bytes size = std::min(
        left, selection::slice_size(picked->path.meter.sustained(), slicing.length, fit.paths.size()));
    if (!spend(Priority::normal, Request::weight_of(size))) return false;
    Request& request = core.requests.make(
        core, *this, &operation, operation.is_put() ? Kind::slice : Kind::slice_get, slicing.cut, size);
    slicing.cut += size;
    set_backlog(operation, left - size);
    // To the back of the queue, so that a transfer does not hold up the messages behind it.
    move_to(normal_.queue, operation);
    cut_this_turn_ += size;
    if (size == left || cut_this_turn_ >= transfer_turn) {
        cutting_ = nullptr;
        leave(operation);
        if (size < left) transfers_.push_back(operation);
    }
    send(request, *picked);
    return true;
}

bool Initiator::send_ready(Request& request) {
    if (request.is_open() && open_transfers_ >= peer_.terms().transfers) {
        move_to(opens_, request);
        return true;
    }
    return send_by_best_of(peer_.paths.candidates(), request);
}

bool Initiator::send_by_best_of(const Candidates& fit, Request& request) {
    const auto picked = pick(fit, request.operation, request.weight, false);
    if (!picked || !spend(request.priority, request.weight)) return false;
    send(request, *picked);
    return true;
}

bool Initiator::spend(Priority priority, Bytes size) {
    Core& core = peer_.core;
    selection::RateCap& cap = core.cap(priority);
    if (!cap.is_set()) return true;
    Lane& its = lane(priority);
    if (its.booked < size) {
        its.booked_for = cap.book(size - its.booked, core.now);
        its.booked = size;
    }
    if (its.booked_for > core.now) {
        cap_timer_.set_by(its.booked_for);
        return false;
    }
    its.booked -= size;
    return true;
}

void Initiator::cap_changed(Priority priority) {
    Lane& its = lane(priority);
    its.booked = Bytes{};
    its.booked_for = TimePoint{};
    wake();
}

std::optional<Initiator::Pick> Initiator::pick(const Candidates& fit, const Operation* operation, Bytes size,
                                               bool is_copy) const {
    if (Core& core = peer_.core; core.locality.matters() && fit.paths.size() > 1) {
        const auto memory =
            operation != nullptr ? operation->memory.numa_node() : selection::NumaNode::unknown;
        for (std::size_t at = 0; at < fit.paths.size(); ++at) {
            core.candidates.views[at].distance =
                core.locality.distance(memory, fit.paths[at]->interface, core.config.numa_range);
        }
    }
    // It takes no credit, and passes what fills the path's window.
    if (operation != nullptr && operation->order.priority == Priority::urgent && peer_.is_extended()) {
        for (selection::PathView& view : peer_.core.candidates.views) view.has_room = true;
    }
    if (fit.paths.size() == 1 && fit.views.front().has_room) return Pick{*fit.paths.front(), never};
    // A copy is late already: it waits for the fastest path rather than take a slow one.
    auto choice = selection::choose(fit.views, size, is_copy ? Bytes{} : backlog_);
    if (!choice || (choice->trial && is_copy)) return std::nullopt;
    if (size >= selection::smallest_second_chance && fit.paths.size() > 1 && !is_copy &&
        peer_.core.random.next() % selection::second_chance_odds == 0) {
        choice = selection::second_chance(fit.views, *choice, size);
    }
    Path& path = *fit.paths[choice->index];
    if (!choice->trial) return Pick{path, never};
    return Pick{path, peer_.core.now + *choice->trial + health::patience({}, path.round_trip.value())};
}

void Initiator::send(Request& request, const Pick& pick) {
    Core& core = peer_.core;
    if (!request.is_numbered) {
        request.is_numbered = true;
        const bool is_urgent = request.priority == Priority::urgent;
        if (is_urgent) ++urgent_out_;
        urgent_in_a_row_ = is_urgent ? std::min<std::uint8_t>(urgent_in_a_row_ + 1, most_urgent_in_a_row) : 0;
        request.is_plain = !peer_.is_extended();
        if (request.is_plain) {
            request.seq = ++core.last_handle;
            core.plain_requests.of(request.seq).push_back(request);
        } else {
            request.seq = next();
            awaited_.reach(request.seq) = &request;
        }
        if (request.is_open()) {
            ++open_transfers_;
            request.operation->slicing.stage = Slicing::Stage::opening;
            request.operation->slicing.id = request.seq;
        }
    }
    request.trial_ends = pick.trial_ends;
    peer_.monitor.board(request, pick.path);
    const bool is_last = stranded_.empty() && normal_.is_empty() && transfers_.empty();
    ry_header& header = request.send(pick.path, is_last || pick.trial_ends != never);
    if (!request.is_plain) peer_.reporter.stamp_request(header, request.seq);
}

void Initiator::reroute(Flight& flight) {
    auto& request = static_cast<Request&>(flight);
    Monitor::remove(request);
    request.recall_unsent();
    // A kernel would carry a copy out again. Such a request only goes on waiting for its answer.
    if (!request.is_plain)
        stranded_.insert(request.priority == Priority::urgent ? stranded_.begin() : stranded_.end(), request);
    peer_.wake();
}

void Initiator::send_failed(Request& request, const Transit& transit) {
    // The driver has reported a broken link already, unless there was none to break.
    if (request.path == &transit.path && !transit.is_fenced) {
        peer_.monitor.link_failed(transit.path, RY_NOTE_CLOSED, "the driver could not send");
    }
    if (!request.is_plain) return;
    if (!request.may_have_left()) {
        stop_awaiting(request, false);
        request.void_copies();
        make_ready(request);
    } else if (!request.operation->order.wants_ack) {
        request.operation->cancel(Errc::abandoned);  // No answer will ever settle it.
    }
}

}  // namespace railyard::engine

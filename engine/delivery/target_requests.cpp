// What the target does with the first copy of each kind of request.
#include <algorithm>

#include "engine/core.hpp"
#include "engine/delivery/demand.hpp"
#include "engine/delivery/target.hpp"
#include "engine/memory/word.hpp"
#include "wire/buffer.hpp"

namespace railyard::engine {

using wire::Kind;
using wire::Status;
namespace field = wire::field;

bool Target::match(const Incoming& incoming, const Demand& demand, Claim& claim) {
    Core& core = peer_.core;
    switch (core.portals.match(demand, claim)) {
        case Match::granted: return true;
        case Match::none: end_with(incoming, Status::no_match); break;
        case Match::too_big: end_with(incoming, Status::too_big); break;
        case Match::misaligned: end_with(incoming, Status::invalid); break;
        case Match::later:
            ++core.counters.deferred;
            if (deferred_.size() == deferrals_kept) deferred_.erase(deferred_.begin());
            deferred_.push_back({incoming.seq, demand});
            if (!is_listed(*this)) core.deferring_targets.push_back(*this);
            end_with(incoming, Status::deferred);
    }
    return false;
}

std::uint64_t Target::offer(const Entry& entry, std::uint64_t room) {
    // Newest first: an older one may have been tried again since, under another number.
    for (std::size_t index = deferred_.size(); index > 0 && room > 0; --index) {
        if (!entry.accepts(deferred_[index - 1].demand)) continue;
        peer_.reporter.resume(deferred_[index - 1].seq);
        deferred_.erase(deferred_.begin() + static_cast<std::ptrdiff_t>(index - 1));
        --room;
    }
    if (deferred_.empty()) leave(*this);
    return room;
}

bool Target::has_room_for_delivery() const {
    Core& core = peer_.core;
    // Each peer may have one whatever the others hold, or peers that vanish in mid-GET would starve the rest.
    const bool has_room = delivery_count_ == 0 || (delivery_count_ < core.limits.deliveries_per_peer &&
                                                   core.deliveries.in_use() < core.limits.deliveries);
    if (!has_room) ++core.counters.deferred;
    return has_room;
}

ry_verdict Target::put_or_get(const Incoming& incoming) {
    Core& core = peer_.core;
    const ry_arrival& arrival = incoming.arrival;
    const Demand demand = demand_of(arrival.header, peer_, Portal{incoming.word.portal});
    const bool is_put = demand.access == Access::put;
    if (demand.length > Bytes{RY_MTU_BYTES}) return end_with(incoming, Status::invalid);

    // A payload that is at hand needs no record and no driver: this is the path of small messages.
    if (is_put && (arrival.payload != nullptr || demand.length.is_zero())) {
        Claim claim;
        if (!match(incoming, demand, claim)) return RY_CONSUMED;
        wire::scatter(claim.window(), arrival.payload);
        claim.settle(Errc::none);
        carried_out(incoming.seq, incoming.path.id, claim.length(), claim.is_truncated(),
                    incoming.report_now());
        return RY_CONSUMED;
    }

    if (!has_room_for_delivery()) return end_with(incoming, Status::deferred);
    Delivery& delivery = core.deliveries.make(core, *this, incoming.seq, is_put);
    if (match(incoming, demand, delivery)) {
        delivery.use_own_claim();
        if (!delivery.length().is_zero()) return start(incoming, delivery);
        delivery.settle(Errc::none);
        end_with(incoming, Status::ok);
    }
    core.deliveries.destroy(delivery);
    return RY_CONSUMED;
}

ry_verdict Target::start(const Incoming& incoming, Delivery& delivery) {
    slots_[incoming.seq].delivery = &delivery;
    slots_[incoming.seq].ended_plainly = !delivery.is_put();
    ++delivery_count_;
    advance();
    return delivery.admit(incoming.path, incoming.arrival, incoming.report_now());
}

ry_verdict Target::open(const Incoming& incoming) {
    Core& core = peer_.core;
    const ry_arrival& arrival = incoming.arrival;
    if (arrival.header.payload_length != wire::Opening::size || arrival.payload == nullptr) {
        return end_with(incoming, Status::invalid);
    }
    if (transfers_.size() >= core.limits.transfers_per_peer) {
        ++core.counters.deferred;
        return end_with(incoming, Status::deferred);
    }
    const auto opening = wire::Opening::decode(static_cast<const std::uint8_t*>(arrival.payload));
    const bool is_put = incoming.word.kind == Kind::open_put;
    Demand demand = demand_of(arrival.header, peer_, Portal{incoming.word.portal});
    demand.access = is_put ? Access::put : Access::get;
    demand.offset = Bytes{opening.offset};
    demand.length = Bytes{opening.length};

    Transfer& transfer = core.transfers.make(core, incoming.seq % wire::seq_span, is_put);
    if (!match(incoming, demand, transfer)) {
        core.transfers.destroy(transfer);
        return RY_CONSUMED;
    }
    const Bytes length = transfer.length();
    transfers_.push_back(transfer);
    if (length.is_zero()) transfer.end(Errc::none);
    return end_with(incoming, Status::ok, length.count());
}

/// The old value stays in the number's slot, as the answer to every copy.
ry_verdict Target::atomic(const Incoming& incoming) {
    const ry_arrival& arrival = incoming.arrival;
    const bool is_whole = arrival.header.payload_length == wire::Update::size && arrival.payload != nullptr;
    const auto update =
        is_whole ? wire::Update::decode(static_cast<const std::uint8_t*>(arrival.payload)) : std::nullopt;
    if (!update) return end_with(incoming, Status::invalid);
    Demand demand = demand_of(arrival.header, peer_, Portal{incoming.word.portal});
    demand.access = Access::atomic;
    demand.offset = Bytes{update->offset};
    demand.length = size_of(update->operand.type());

    Claim claim;
    if (!match(incoming, demand, claim)) return RY_CONSUMED;
    const AtomicValue old =
        apply_atomic(word_in(claim.window()), update->op, update->operand, update->compare);
    claim.note_old_value(old);
    claim.settle(Errc::none);
    return end_with(incoming, Status::ok, old.bits());
}

Transfer* Target::find_transfer(const ry_header& header) {
    const auto found = std::ranges::find(transfers_, field::TransferId::get(header), &Transfer::id);
    return found == transfers_.end() ? nullptr : &*found;
}

ry_verdict Target::slice(const Incoming& incoming) {
    const ry_header& header = incoming.arrival.header;
    Transfer* transfer = find_transfer(header);
    if (transfer == nullptr) return end_with(incoming, Status::gone);

    const bool is_put = incoming.word.kind == Kind::slice;
    const Bytes size{is_put ? header.payload_length : field::GetLength::get(header)};
    const Bytes position{is_put ? field::SlicePosition::get(header)
                                : std::uint64_t{field::SliceGetPositionHigh::get(header)} << 32U |
                                      field::GetOffset::get(header)};
    if (transfer->is_put() != is_put || size.is_zero() || size > Bytes{RY_MTU_BYTES} ||
        position > transfer->length() || size > transfer->length() - position) {
        return end_with(incoming, Status::invalid);
    }
    if (!has_room_for_delivery()) return end_with(incoming, Status::deferred);
    Delivery& delivery = peer_.core.deliveries.make(peer_.core, *this, incoming.seq, is_put);
    delivery.use_part_of(*transfer, transfer->window(position, size));
    return start(incoming, delivery);
}

ry_verdict Target::close(const Incoming& incoming) {
    const ry_header& header = incoming.arrival.header;
    if (Transfer* transfer = find_transfer(header)) {
        const bool is_done = field::CloseGivenUp::get(header) == 0 && !transfer->is_put();
        transfer->end(is_done ? Errc::none : Errc::abandoned);
    }
    carried_out(incoming.seq, incoming.path.id, {}, false, true);
    return RY_CONSUMED;
}

}  // namespace railyard::engine

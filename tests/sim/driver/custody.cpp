#include "tests/sim/driver/custody.hpp"

#include <algorithm>
#include <cstring>

#include "wire/header.hpp"
#include "wire/nid.hpp"

namespace railyard::sim {

namespace {

/// Control messages take no credit, so this is what keeps a peer that never reads from growing a queue.
constexpr std::uint32_t most_control_per_link = 256;
constexpr std::uint32_t paths_on_a_gateway = 8;
constexpr std::uint32_t least_bulk_bytes = 1024;

bool is_control(const ry_msg& msg) { return (msg.flags & RY_MSG_PRIORITY) != 0; }

/// Visits each segment that the buffer touches, with the part that it touches.
template <typename Visitor>
void for_each_part(const ry_buffer& buffer, const Visitor& visit) {
    std::uint64_t skip = buffer.offset;
    std::uint64_t left = buffer.length;
    for (const ry_segment* segment = buffer.segments; left > 0; ++segment, skip = 0) {
        const std::uint64_t length = std::min(left, segment->length - skip);
        visit(*segment, std::span{static_cast<std::byte*>(segment->base) + skip, length});
        left -= length;
    }
}

/// Visits the parts of [offset, offset + length) of the buffer, with their positions in that range.
template <typename Visitor>
void for_each_part(const ry_buffer& buffer, std::uint64_t offset, std::uint64_t length,
                   const Visitor& visit) {
    std::uint64_t position = 0;
    for_each_part(buffer, [&](const ry_segment&, std::span<std::byte> part) {
        const std::uint64_t start = std::max(position, offset);
        const std::uint64_t end = std::min(position + part.size(), offset + length);
        if (start < end) visit(part.subspan(start - position, end - start), start - offset);
        position += part.size();
    });
}

}  // namespace

Lane lane_of(const ry_msg& msg) {
    const bool is_small = msg.header.payload_length < least_bulk_bytes;
    return is_small || (msg.flags & RY_MSG_PRIORITY) != 0 ? control_lane : bulk_lane;
}

Hold Custody::take_to_send(ry_msg& msg, const ry_link& link, const ry_ni_info& info) {
    const PeerId peer = wire::from_abi(link.peer);
    Load& load = loads_[peer];
    ++load.sent[lane_of(msg)];
    check_header(msg, link, info);
    const Hold hold = take(msg, peer, true);
    Held& held = held_.at(hold);
    held.is_for_gateway = (link.flags & RY_LINK_GATEWAY) != 0;
    if (is_control(msg)) {
        const std::uint32_t most = most_control_per_link * (held.is_for_gateway ? paths_on_a_gateway : 1);
        require(++load.control <= most, "control messages pile up on one link");
        return hold;
    }
    const bool is_extended = (link.flags & RY_LINK_EXTENDED) != 0;
    if (const std::uint32_t limit = is_extended ? info.extended_credits : info.credits; limit != 0) {
        held.has_credit = true;
        require(++credits_ <= limit, "the interface's credits were overdrawn");
    }
    if (const std::uint32_t limit = is_extended ? info.extended_peer_credits : info.peer_credits;
        limit != 0) {
        held.has_peer_credit = true;
        require(++load.credits <= limit, "a peer's credits were overdrawn");
    }
    return hold;
}

Hold Custody::take_to_receive(ry_msg& msg, const PeerId& peer, std::uint32_t longest) {
    require(msg.buffer.length <= longest, "recv got a buffer longer than the arrival");
    return take(msg, peer, false);
}

Hold Custody::take(ry_msg& msg, const PeerId& peer, bool is_sent) {
    const Hold hold{++holds_};
    require(by_address_.emplace(&msg, hold).second, "a message was handed over while the driver held it");
    check_buffer(msg.buffer);
    std::ranges::fill(msg.scratch, holds_);
    held_.emplace(hold, Held{.msg = &msg, .as_given = msg, .peer = peer, .is_sent = is_sent});
    return hold;
}

Hold Custody::note_fence(ry_msg& msg) {
    const auto found = by_address_.find(&msg);
    require(found != by_address_.end(), "a message was fenced that the driver does not hold");
    if (found == by_address_.end()) return Hold::none;
    const bool was_fenced = std::exchange(held_.at(found->second).is_fenced, true);
    require(!was_fenced, "a message was fenced twice");
    return was_fenced ? Hold::none : found->second;
}

ry_msg* Custody::give_back(Hold hold) {
    const Held held = held_.extract(hold).mapped();
    const ry_msg& given = held.as_given;
    by_address_.erase(held.msg);
    require(std::memcmp(&held.msg->header, &given.header, sizeof given.header) == 0 &&
                held.msg->buffer.segments == given.buffer.segments &&
                held.msg->buffer.offset == given.buffer.offset &&
                held.msg->buffer.length == given.buffer.length &&
                std::ranges::equal(held.msg->scratch, given.scratch),
            "a message was changed while the driver held it");
    if (held.is_sent) {
        Load& load = loads_[held.peer];
        --load.sent[lane_of(given)];
        if (is_control(given)) --load.control;
        if (held.has_peer_credit) --load.credits;
        if (held.has_credit) --credits_;
    }
    return held.msg;
}

const Custody::Held* Custody::find(Hold hold) const {
    const auto found = held_.find(hold);
    return found == held_.end() ? nullptr : &found->second;
}

std::size_t Custody::count_sent(const PeerId& peer, Lane lane) const {
    const auto found = loads_.find(peer);
    return found == loads_.end() ? 0 : found->second.sent[lane];
}

bool Custody::touches(std::span<const std::byte> memory) const {
    bool found = false;
    for (const auto& [hold, held] : held_) {
        for_each_part(held.as_given.buffer, [&](const ry_segment&, std::span<const std::byte> part) {
            found = found || (std::less{}(part.data(), memory.data() + memory.size()) &&
                              std::less{}(memory.data(), part.data() + part.size()));
        });
    }
    return found && !memory.empty();
}

void Custody::read(Hold hold, std::uint64_t offset, std::span<std::byte> bytes) const {
    for_each_part(held_.at(hold).as_given.buffer, offset, bytes.size(),
                  [&](std::span<std::byte> part, std::uint64_t at) {
                      std::memcpy(bytes.data() + at, part.data(), part.size());
                  });
}

void Custody::write(Hold hold, std::uint64_t offset, std::span<const std::byte> bytes) const {
    for_each_part(held_.at(hold).as_given.buffer, offset, bytes.size(),
                  [&](std::span<std::byte> part, std::uint64_t at) {
                      std::memcpy(part.data(), bytes.data() + at, part.size());
                  });
}

void Custody::add_region(const ry_region& region) {
    require(regions_.emplace(region.index, &region).second, "two live regions have one index");
}

void Custody::remove_region(const ry_region& region) {
    require(regions_.erase(region.index) == 1, "a region was deregistered that is not registered");
    for (const auto& [hold, held] : held_) {
        for_each_part(held.as_given.buffer, [&](const ry_segment& segment, std::span<std::byte>) {
            require(segment.region != &region, "a region was deregistered while a message used it");
        });
    }
}

void Custody::check_buffer(const ry_buffer& buffer) const {
    require(buffer.length <= RY_MTU_BYTES, "a buffer is longer than the MTU");
    require(buffer.length == 0 || buffer.offset < buffer.segments[0].length,
            "a buffer starts beyond its first segment");
    std::size_t segments = 0;
    for_each_part(buffer, [&](const ry_segment& segment, std::span<std::byte>) {
        ++segments;
        require(segment.length > 0, "a segment is empty");
        if (segment.region == nullptr) return;
        const auto found = regions_.find(segment.region->index);
        require(found != regions_.end() && found->second == segment.region,
                "a segment's region is not registered");
        const std::ptrdiff_t start =
            static_cast<std::byte*>(segment.base) - static_cast<std::byte*>(segment.region->base);
        require(start >= 0 && static_cast<std::uint64_t>(start) + segment.length <= segment.region->length,
                "a segment is not inside its region");
    });
    require(segments <= RY_MAX_SEGMENTS, "a buffer touches too many segments");
}

void Custody::check_header(const ry_msg& msg, const ry_link& link, const ry_ni_info& info) const {
    const ry_header& header = msg.header;
    require(wire::is_well_formed(header) && kind_of(header) != Kind::unknown, "a header is malformed");
    require(header.type == RY_GET || header.payload_length == msg.buffer.length,
            "a payload's length is not that of its buffer");
    const bool is_for_gateway = (link.flags & RY_LINK_GATEWAY) != 0;
    const bool goes_further = wire::from_abi(header.dest.nid).net() != wire::from_abi(info.nid).net();
    require(wire::ProcessEqual{}(header.dest, link.peer) || (is_for_gateway && goes_further),
            "a message is not addressed to its next hop");
    require(wire::ProcessEqual{}(header.src, {info.nid, info.pid}) || is_for_gateway,
            "a message does not name its interface");
}

void Custody::require(bool condition, std::string_view otherwise) const {
    if (!condition) world_.violation("lnd.h, on {}: {}", name_, otherwise);
}

}  // namespace railyard::sim

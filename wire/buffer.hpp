// Walks the segments of a message's buffer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "railyard/lnd.h"

namespace railyard::wire {

/// `length` bytes from `offset` into a row of segments, which must hold them.
[[nodiscard]] inline ry_buffer window(const ry_segment* segments, std::uint64_t offset,
                                      std::uint32_t length) {
    if (length == 0) return {};
    while (offset >= segments->length) offset -= (segments++)->length;
    return {segments, offset, length};
}

/// What is left of `buffer` after its first `count` bytes.
[[nodiscard]] inline ry_buffer after(const ry_buffer& buffer, std::uint32_t count) {
    return window(buffer.segments, buffer.offset + count, buffer.length - count);
}

/// Calls visit(address, length, segment) for each contiguous piece, in order.
template <typename Visitor>
void for_each_piece(const ry_buffer& buffer, const Visitor& visit) {
    std::uint64_t offset = buffer.offset;
    std::size_t left = buffer.length;
    for (const ry_segment* segment = buffer.segments; left > 0; ++segment, offset = 0) {
        const std::size_t length = std::min<std::size_t>(left, segment->length - offset);
        visit(static_cast<std::uint8_t*>(segment->base) + offset, length, *segment);
        left -= length;
    }
}

/// Fills the whole buffer from `source`.
inline void scatter(const ry_buffer& buffer, const void* source) {
    const auto* from = static_cast<const std::uint8_t*>(source);
    for_each_piece(buffer, [&](std::uint8_t* piece, std::size_t length, const ry_segment&) {
        std::memcpy(piece, from, length);
        from += length;
    });
}

/// Copies the whole buffer to `sink`.
inline void gather(const ry_buffer& buffer, void* sink) {
    auto* to = static_cast<std::uint8_t*>(sink);
    for_each_piece(buffer, [&](const std::uint8_t* piece, std::size_t length, const ry_segment&) {
        std::memcpy(to, piece, length);
        to += length;
    });
}

}  // namespace railyard::wire

// The messages of a stream, as docs/streams.md gives them. Released values never change.
#pragma once

#include <bit>
#include <cstdint>

#include "railyard/event.hpp"
#include "railyard/units.hpp"
#include "services/support/random_id.hpp"

namespace railyard::stream {

inline constexpr Portal portal{60};
static_assert(portal >= first_reserved_portal);
inline constexpr std::uint8_t version = 1;

/// No chunk crosses a multiple of this, so none wraps around either end's ring.
inline constexpr Bytes chunk_size = 64_KiB;
/// The most chunks that a writer may have sent from its oldest undelivered one on.
inline constexpr std::size_t max_chunks = 4096;
inline constexpr Bytes min_window = chunk_size;
inline constexpr Bytes max_window = 1_GiB;
inline constexpr std::size_t max_reason = 1024;

/// Whom a message is for. Both ends of a stream may be on one node.
enum class Side : std::uint8_t { listener = 0, connector = 1, acceptor = 2 };

/// Each with what its header_data holds.
enum class Kind : std::uint8_t {
    open = 0,    ///< A Greeting.
    accept = 1,  ///< A Greeting.
    data = 2,    ///< The position of the first byte.
    credit = 3,  ///< Bytes read so far. Also the keep-alive.
    end = 4,     ///< The stream's length.
    closed = 5,  ///< Bytes that were read in all.
    abort = 32,  ///< A Cause. The payload is the reason.
};

enum class Cause : std::uint8_t { aborted = 0, refused = 1 };

/// A connector's choice, which names the stream at both ends. Towards a listener, the service.
enum class StreamId : std::uint64_t {};

/// Kinds below `abort` differ in these bits alone, and all go to the ring.
inline constexpr std::uint64_t ring_kind_bits = std::uint64_t{31} << support::id_bits;

[[nodiscard]] constexpr std::uint64_t match_bits(Side to, Kind kind, StreamId id) {
    return static_cast<std::uint64_t>(to) << 54U | static_cast<std::uint64_t>(kind) << support::id_bits |
           static_cast<std::uint64_t>(id);
}

[[nodiscard]] constexpr Kind kind_of(std::uint64_t bits) {
    return static_cast<Kind>(bits >> support::id_bits & 63U);
}

[[nodiscard]] constexpr bool is_window(Bytes size) {
    return size >= min_window && size <= max_window && std::has_single_bit(size.count());
}

struct Greeting {
    StreamId id{};
    Bytes window{};  ///< The size of its sender's ring. Zero if that was no valid size.
    /// In `open` the highest that the connector speaks, in `accept` the one to use.
    std::uint8_t version = stream::version;

    [[nodiscard]] constexpr std::uint64_t encode() const {
        return std::uint64_t{version} << 56U |
               static_cast<std::uint64_t>(std::countr_zero(window.count())) << support::id_bits |
               static_cast<std::uint64_t>(id);
    }

    [[nodiscard]] static constexpr Greeting decode(std::uint64_t word) {
        const std::uint64_t exponent = word >> support::id_bits & 255U;
        const Bytes size{exponent < 64 ? std::uint64_t{1} << exponent : 0};
        return {StreamId{word & support::id_mask}, is_window(size) ? size : Bytes{},
                static_cast<std::uint8_t>(word >> 56U)};
    }
};

}  // namespace railyard::stream

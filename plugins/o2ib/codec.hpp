// The messages of o2iblnd, version 0x12.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "railyard/lnd.h"

namespace railyard::o2ib {

inline constexpr std::uint16_t protocol_version = 0x12;
inline constexpr std::uint32_t message_bytes = 4096;
inline constexpr std::size_t payload_offset = 120;
inline constexpr std::size_t greeting_bytes = 56;
inline constexpr std::uint16_t most_fragments = 257;
static_assert(message_bytes - payload_offset == RY_INLINE_BYTES);

enum class Type : std::uint8_t {
    connect = 0xc0,
    accept = 0xc1,
    noop = 0xd0,
    immediate = 0xd1,
    put_request = 0xd2,
    put_nak = 0xd3,
    put_ack = 0xd4,
    put_done = 0xd5,
    get_request = 0xd6,
    get_done = 0xd7,
    /// Railyard's own: a PUT for the sink to read. Laid out, paid for and answered as a GET_REQ is.
    put_offer = 0xe0,
};

/// An incarnation. A kernel's is a time, and it only ever compares ours; so ours can say that we are
/// Railyard, and give the PID for which the protocol has no field.
enum class Stamp : std::uint64_t { unknown = 0 };

inline constexpr std::uint64_t railyard_mark = 0xd252;

[[nodiscard]] constexpr Stamp make_stamp(std::uint32_t pid, std::uint32_t serial) {
    return Stamp{railyard_mark << 48U | std::uint64_t{pid} << 32U | serial};
}
[[nodiscard]] constexpr bool is_railyard(Stamp stamp) {
    return static_cast<std::uint64_t>(stamp) >> 48U == railyard_mark;
}
[[nodiscard]] constexpr std::uint32_t pid_of(Stamp stamp) {
    return is_railyard(stamp) ? static_cast<std::uint64_t>(stamp) >> 32U & 0xffffU : RY_LUSTRE_PID;
}

struct End {
    std::uint64_t nid = 0;
    Stamp stamp = Stamp::unknown;
    friend bool operator==(const End&, const End&) = default;
};

struct Terms {
    std::uint16_t depth = 0;
    std::uint16_t fragments = 0;
    std::uint32_t message_size = message_bytes;
    friend bool operator==(const Terms&, const Terms&) = default;
};

struct Fragment {
    std::uint64_t address = 0;
    std::uint32_t length = 0;
};
using FragmentRoom = std::array<Fragment, most_fragments>;

/// A type has only some of these fields.
struct Message {
    Type type = Type::noop;
    std::uint8_t credits = 0;
    End from{};
    End to{};
    Terms terms{};
    ry_header header{};
    std::uint64_t cookie = 0;
    std::uint64_t sink_cookie = 0;  ///< The second one of a PUT_ACK.
    std::int32_t status = 0;        ///< A count of bytes, or a negative errno.
    std::uint32_t key = 0;
    std::span<const Fragment> fragments{};
};

/// In the `credits` of a CONNREQ, and only towards Railyard: the connection is for priority messages.
inline constexpr std::uint8_t priority_lane_flag = 1;

/// Returns the whole length. An IMMEDIATE's payload is the caller's to write, at `payload_offset`.
std::size_t encode(const Message& message, std::uint8_t* out);
/// Returns what is wrong with the bytes, or null. The message's fragments lie in `room`.
[[nodiscard]] const char* decode(std::span<const std::uint8_t> bytes, Message& message, FragmentRoom& room);

enum class Reason : std::uint8_t {
    race = 1,
    no_resources = 2,
    fatal = 3,
    incompatible = 4,
    stale = 5,
    fragments = 6,
    depth = 7,
    bad_service = 8,
    early = 9,
};

struct Reject {
    Reason reason = Reason::fatal;
    Stamp stamp = Stamp::unknown;
    Terms terms{};
    std::uint16_t version = protocol_version;
};

[[nodiscard]] std::array<std::uint8_t, 24> encode(const Reject& reject);
[[nodiscard]] std::optional<Reject> decode_reject(std::span<const std::uint8_t> bytes);

}  // namespace railyard::o2ib

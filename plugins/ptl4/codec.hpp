// The driver's messages. docs/portals.md gives their layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "railyard/lnd.h"
#include "wire/header.hpp"

namespace railyard::ptl4 {

inline constexpr std::uint8_t net_type = 15;
inline constexpr std::uint32_t message_portal = 9;
/// Apart from the messages, since with flow control one late cookie would close the portal for everybody.
inline constexpr std::uint32_t bulk_portal = 10;

inline constexpr std::size_t header_size = 80;
inline constexpr std::uint32_t largest_immediate = 4096;
inline constexpr std::size_t largest_message =
    header_size + wire::size_of(wire::HeaderForm::large) + largest_immediate;
inline constexpr std::uint32_t most_depth = 128;

enum class Type : std::uint8_t { hello, immediate, put, get, nak, noop };
inline constexpr std::size_t type_count = 6;

/// Why a NAK was sent. The first two are about a cookie, and the others about the session.
enum class Reason : std::uint8_t { unwanted, empty, stale, wrong_address, dial_only };

struct Message {
    /// A NAK that is about a session, and belongs to none.
    [[nodiscard]] bool is_refusal() const { return type == Type::nak && reason >= Reason::stale; }
    [[nodiscard]] bool has_lnet_header() const {
        return type == Type::immediate || type == Type::put || type == Type::get;
    }

    Type type = Type::noop;
    Reason reason = Reason::unwanted;
    bool is_answer = false;     ///< A HELLO that needs none.
    bool takes_credit = false;  ///< An LNet message that has no priority.
    ry_process source{};
    ry_process destination{};
    std::uint64_t source_session = 0;
    std::uint64_t destination_session = 0;  ///< 0 in a HELLO that asks.
    std::uint64_t grant = 0;                ///< All the credits given back in this session.
    std::uint32_t depth = 0;                ///< The sender's `peer_credits`.
    std::uint32_t bulk_length = 0;
    std::uint64_t cookie = 0;
    ry_header lnet{};
    const std::uint8_t* payload = nullptr;  ///< Of a decoded immediate: `lnet.payload_length` bytes.
};

/// Writes at most largest_message bytes, and says how many.
std::uint32_t encode(const Message& message, const ry_buffer& payload, bool with_checksum, std::uint8_t* out);

enum class Flaw : std::uint8_t { malformed, checksum };
[[nodiscard]] std::variant<Message, Flaw> decode(std::span<const std::uint8_t> bytes);

}  // namespace railyard::ptl4

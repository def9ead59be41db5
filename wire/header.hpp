// The LNet header in its two forms, and the command part of each type of message.
#pragma once

#include <cstddef>
#include <cstdint>

#include "railyard/lnd.h"
#include "wire/bytes.hpp"

namespace railyard::wire {

enum class HeaderForm : std::uint8_t {
    nid4 = 72,  ///< Holds only NIDs that fit 64 bits.
    large = 96,
};

[[nodiscard]] constexpr std::size_t size_of(HeaderForm form) { return static_cast<std::size_t>(form); }

/// Whether `form` can hold both of the header's NIDs.
[[nodiscard]] bool fits(const ry_header& header, HeaderForm form);
/// Writes size_of(form) bytes.
void encode_header(const ry_header& header, HeaderForm form, std::uint8_t* out);
/// Reads size_of(form) bytes, and checks nothing.
[[nodiscard]] ry_header decode_header(const std::uint8_t* in, HeaderForm form);
/// False for what LNet treats as fatal: an unknown type, or a payload that the type cannot have.
[[nodiscard]] inline bool is_well_formed(const ry_header& header) {
    const bool has_payload = header.type == RY_PUT || header.type == RY_REPLY;
    return header.type <= RY_REPLY && header.payload_length <= (has_payload ? RY_MTU_BYTES : 0);
}

/// A field of the command part. Offsets are those of the 72-byte form, as in all LNet documents.
template <std::unsigned_integral T, std::size_t Offset>
struct Field {
    static_assert(Offset >= 32 && Offset + sizeof(T) <= 72);
    [[nodiscard]] static T get(const ry_header& header) { return load<T>(header.command + (Offset - 32)); }
    static void set(ry_header& header, T value) { store<T>(header.command + (Offset - 32), value); }
};

namespace field {
using InterfaceCookie = Field<std::uint64_t, 32>;
using ObjectCookie = Field<std::uint64_t, 40>;
using MatchBits = Field<std::uint64_t, 48>;
using PutHeaderData = Field<std::uint64_t, 56>;
using PutPortal = Field<std::uint32_t, 64>;
using PutOffset = Field<std::uint32_t, 68>;
using GetPortal = Field<std::uint32_t, 56>;
using GetOffset = Field<std::uint32_t, 60>;
using GetLength = Field<std::uint32_t, 64>;
using AckLength = Field<std::uint32_t, 56>;
}  // namespace field

/// Names a request to its maker. The target echoes it in the ACK or REPLY.
struct Handle {
    std::uint64_t interface_cookie = 0;
    std::uint64_t object_cookie = 0;

    [[nodiscard]] static Handle of(const ry_header& header) {
        return {field::InterfaceCookie::get(header), field::ObjectCookie::get(header)};
    }
    void write_to(ry_header& header) const {
        field::InterfaceCookie::set(header, interface_cookie);
        field::ObjectCookie::set(header, object_cookie);
    }
    friend bool operator==(const Handle&, const Handle&) = default;
};

/// In a PUT: send no ACK.
inline constexpr Handle no_ack{~std::uint64_t{0}, ~std::uint64_t{0}};

inline constexpr std::uint32_t portal_count = 64;

}  // namespace railyard::wire

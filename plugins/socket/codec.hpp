// The bytes of socklnd: the acceptor request, the hello and the frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "railyard/lnd.h"
#include "wire/header.hpp"

namespace railyard::socklnd {

using ByteSpan = std::span<const std::uint8_t>;

/// What a connection is for, as seen from one of its ends.
enum class ConnectionType : std::int8_t { none = -1, any = 0, control = 1, bulk_in = 2, bulk_out = 3 };

/// The same connection, seen from the other end.
[[nodiscard]] ConnectionType mirror(ConnectionType type);

enum class Version : std::uint8_t { v3 = 3, v4 = 4 };

[[nodiscard]] constexpr wire::HeaderForm header_form(Version version) {
    return version == Version::v3 ? wire::HeaderForm::nid4 : wire::HeaderForm::large;
}

struct Hello {
    Version version = Version::v3;
    ry_process source{};
    ry_nid destination{};
    std::uint64_t incarnation = 0;
    ConnectionType type = ConnectionType::none;
    wire::ByteOrder order = wire::ByteOrder::little;  ///< Also that of the sender's frames.
};

enum class Decoding : std::uint8_t { done, incomplete, unknown_version, garbage };

template <typename T>
struct Decoded {
    Decoding result = Decoding::garbage;
    std::size_t size = 0;  ///< The bytes that it took or, if incomplete, the least that it needs.
    T value{};
};

/// An acceptor request, the first thing on a connection, names the NID that the caller wants.
[[nodiscard]] std::vector<std::uint8_t> encode_request(const ry_nid& wanted);
[[nodiscard]] Decoded<ry_nid> decode_request(ByteSpan bytes);

[[nodiscard]] std::vector<std::uint8_t> encode_hello(const Hello& hello);
[[nodiscard]] Decoded<Hello> decode_hello(ByteSpan bytes);

/// What starts every frame. An LNet header and its payload follow if the type is `lnet`.
struct Prefix {
    static constexpr std::size_t size = 24;
    static constexpr std::uint32_t noop = 0xc0;
    static constexpr std::uint32_t lnet = 0xc1;

    std::uint32_t type = lnet;
    std::uint64_t asked_cookie = 0;  ///< Not 0: acknowledge this once the payload is read.
    std::uint64_t acknowledged_cookie = 0;

    void encode(std::uint8_t* out) const {
        wire::store(out, type);
        wire::store(out + 4, std::uint32_t{0});  // Only version 2 has a checksum.
        wire::store(out + 8, asked_cookie);
        wire::store(out + 16, acknowledged_cookie);
    }
    [[nodiscard]] static Prefix decode(const std::uint8_t* in, wire::ByteOrder order) {
        return {wire::load<std::uint32_t>(in, order), wire::load<std::uint64_t>(in + 8, order),
                wire::load<std::uint64_t>(in + 16, order)};
    }
};

/// The bytes of a message's frame before its payload.
[[nodiscard]] constexpr std::size_t head_size(wire::HeaderForm form) {
    return Prefix::size + wire::size_of(form);
}

}  // namespace railyard::socklnd

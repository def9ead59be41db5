#include "plugins/socket/codec.hpp"

#include <cstring>
#include <optional>

#include "wire/nid.hpp"

namespace railyard::socklnd {
namespace {

using wire::ByteOrder;

constexpr std::uint32_t request_magic = 0xacce7100;
constexpr std::uint32_t hello_magic = 0x45726963;
constexpr std::size_t opening_size = 8;  ///< A magic number and a version.
constexpr std::size_t hello_tail_size = 32;
constexpr std::uint32_t most_extra_addresses = 16;

std::optional<ByteOrder> order_of(ByteSpan bytes, std::uint32_t magic) {
    for (const ByteOrder order : {ByteOrder::little, ByteOrder::big}) {
        if (wire::load<std::uint32_t>(bytes.data(), order) == magic) return order;
    }
    return std::nullopt;
}

std::size_t nid_size(bool is_large) { return is_large ? sizeof(ry_nid) : sizeof(std::uint64_t); }

void store_nid(std::uint8_t* out, const ry_nid& nid, bool is_large) {
    if (is_large) {
        std::memcpy(out, &nid, sizeof nid);
    } else {
        wire::store(out, wire::to_nid4(nid));
    }
}

ry_nid load_nid(const std::uint8_t* in, bool is_large, ByteOrder order) {
    if (!is_large) return wire::from_nid4(wire::load<std::uint64_t>(in, order));
    ry_nid nid;
    std::memcpy(&nid, in, sizeof nid);
    return nid;
}

std::vector<std::uint8_t> opening(std::uint32_t magic, std::uint32_t version, std::size_t rest) {
    std::vector<std::uint8_t> bytes(opening_size + rest);
    wire::store(bytes.data(), magic);
    wire::store(&bytes[4], version);
    return bytes;
}

}  // namespace

ConnectionType mirror(ConnectionType type) {
    if (type == ConnectionType::bulk_in) return ConnectionType::bulk_out;
    return type == ConnectionType::bulk_out ? ConnectionType::bulk_in : type;
}

std::vector<std::uint8_t> encode_request(const ry_nid& wanted) {
    const bool is_large = !wire::fits_nid4(wanted);
    auto bytes = opening(request_magic, is_large ? 2 : 1, nid_size(is_large));
    store_nid(&bytes[opening_size], wanted, is_large);
    return bytes;
}

Decoded<ry_nid> decode_request(ByteSpan bytes) {
    if (bytes.size() < opening_size) return {Decoding::incomplete, opening_size};
    const auto order = order_of(bytes, request_magic);
    // LNet keeps the hello's magic number for an acceptor of the future.
    if (!order) return {order_of(bytes, hello_magic) ? Decoding::unknown_version : Decoding::garbage};
    const auto version = wire::load<std::uint32_t>(&bytes[4], *order);
    if (version != 1 && version != 2) return {Decoding::unknown_version};
    const std::size_t size = opening_size + nid_size(version == 2);
    if (bytes.size() < size) return {Decoding::incomplete, size};
    return {Decoding::done, size, load_nid(&bytes[opening_size], version == 2, *order)};
}

std::vector<std::uint8_t> encode_hello(const Hello& hello) {
    const bool is_large = hello.version == Version::v4;
    auto bytes = opening(hello_magic, static_cast<std::uint32_t>(hello.version),
                         2 * nid_size(is_large) + hello_tail_size);
    store_nid(&bytes[opening_size], hello.source.nid, is_large);
    store_nid(&bytes[opening_size + nid_size(is_large)], hello.destination, is_large);
    std::uint8_t* tail = &bytes[bytes.size() - hello_tail_size];
    wire::store(tail, hello.source.pid);
    wire::store(tail + 8, hello.incarnation);
    wire::store(tail + 24, static_cast<std::uint32_t>(hello.type));
    return bytes;
}

Decoded<Hello> decode_hello(ByteSpan bytes) {
    if (bytes.size() < opening_size) return {Decoding::incomplete, opening_size};
    const auto order = order_of(bytes, hello_magic);
    if (!order) return {Decoding::garbage};
    const auto version = wire::load<std::uint32_t>(&bytes[4], *order);
    if (version != 3 && version != 4) return {Decoding::unknown_version};
    const bool is_large = version == 4;
    std::size_t size = opening_size + 2 * nid_size(is_large) + hello_tail_size;
    if (bytes.size() < size) return {Decoding::incomplete, size};

    const std::uint8_t* tail = &bytes[size - hello_tail_size];
    const auto type = static_cast<std::int32_t>(wire::load<std::uint32_t>(tail + 24, *order));
    const std::uint32_t extra_addresses = is_large ? 0 : wire::load<std::uint32_t>(tail + 28, *order);
    if (type < -1 || type > 3 || extra_addresses > most_extra_addresses) return {Decoding::garbage};
    size += extra_addresses * sizeof(std::uint32_t);
    if (bytes.size() < size) return {Decoding::incomplete, size};
    return {Decoding::done, size,
            Hello{.version = static_cast<Version>(version),
                  .source = {load_nid(&bytes[opening_size], is_large, *order),
                             wire::load<std::uint32_t>(tail, *order)},
                  .destination = load_nid(&bytes[opening_size + nid_size(is_large)], is_large, *order),
                  .incarnation = wire::load<std::uint64_t>(tail + 8, *order),
                  .type = static_cast<ConnectionType>(type),
                  .order = *order}};
}

}  // namespace railyard::socklnd

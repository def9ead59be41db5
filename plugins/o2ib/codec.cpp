#include "plugins/o2ib/codec.hpp"

#include <bit>

#include "wire/header.hpp"

namespace railyard::o2ib {
namespace {

using wire::ByteOrder;
using wire::store;

constexpr std::uint32_t magic = 0x0be91b91;
constexpr std::size_t checksum_offset = 12;
constexpr std::size_t body = 48;
constexpr std::size_t fragment_bytes = 12;
constexpr auto header_form = wire::HeaderForm::nid4;

/// Where a type has each part; 0 for one that it lacks. A descriptor starts at `size` - 8.
struct Layout {
    std::size_t size = 0;
    std::size_t terms = 0, header = 0, cookie = 0, sink_cookie = 0, status = 0;
    bool has_descriptor = false;
};

constexpr Layout layout_of(Type type) {
    switch (type) {
        case Type::connect:
        case Type::accept: return {.size = greeting_bytes, .terms = body};
        case Type::noop: return {.size = body};
        case Type::immediate: return {.size = payload_offset, .header = body};
        case Type::put_request: return {.size = 128, .header = body, .cookie = 120};
        case Type::put_nak:
        case Type::put_done:
        case Type::get_done: return {.size = 60, .cookie = body, .status = 56};
        case Type::put_ack: return {.size = 72, .cookie = body, .sink_cookie = 56, .has_descriptor = true};
        case Type::get_request:
        case Type::put_offer: return {.size = 136, .header = body, .cookie = 120, .has_descriptor = true};
    }
    return {};
}

struct Reader {
    template <typename T>
    [[nodiscard]] T get(std::size_t offset) const {
        return wire::load<T>(bytes + offset, order);
    }
    [[nodiscard]] Terms terms(std::size_t at) const {
        return {get<std::uint16_t>(at), get<std::uint16_t>(at + 2), get<std::uint32_t>(at + 4)};
    }
    [[nodiscard]] End end(std::size_t at) const {
        return {get<std::uint64_t>(at), Stamp{get<std::uint64_t>(at + 8)}};
    }

    const std::uint8_t* bytes;
    ByteOrder order;
};

std::optional<Reader> reader_of(const std::uint8_t* bytes) {
    for (const ByteOrder order : {ByteOrder::little, ByteOrder::big}) {
        if (wire::load<std::uint32_t>(bytes, order) == magic) return Reader{bytes, order};
    }
    return std::nullopt;
}

void store_terms(std::uint8_t* at, const Terms& terms) {
    store(at, terms.depth);
    store(at + 2, terms.fragments);
    store(at + 4, terms.message_size);
}

void store_end(std::uint8_t* at, const End& end) {
    store(at, end.nid);
    store(at + 8, static_cast<std::uint64_t>(end.stamp));
}

/// Whether a kernel's `char` has a sign depends on how it was built.
template <typename Char>
std::uint32_t checksum(std::span<const std::uint8_t> bytes) {
    std::uint32_t sum = 0;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        const bool is_the_field = at - checksum_offset < sizeof sum;
        sum =
            std::rotl(sum, 1) + (is_the_field ? 0 : static_cast<std::uint32_t>(static_cast<Char>(bytes[at])));
    }
    return sum == 0 ? 1 : sum;
}

const char* decode_descriptor(const Reader& in, std::size_t at, std::size_t size, Message& message,
                              FragmentRoom& room) {
    message.key = in.get<std::uint32_t>(at - 8);
    const auto count = in.get<std::uint32_t>(at - 4);
    if (count == 0 || count > most_fragments) return "a descriptor with no fragments, or too many";
    if (at + count * fragment_bytes > size) return "a descriptor that is cut short";
    for (std::size_t index = 0; index < count; ++index, at += fragment_bytes)
        room[index] = {in.get<std::uint64_t>(at + 4), in.get<std::uint32_t>(at)};
    message.fragments = std::span{room}.first(count);
    return nullptr;
}

const char* check_header(const Message& message, std::size_t size) {
    const ry_header& header = message.header;
    if (!wire::is_well_formed(header)) return "a malformed LNet header";
    if (message.type == Type::immediate)
        return payload_offset + header.payload_length > size ? "a payload that is cut short" : nullptr;
    const bool fits = message.type == Type::get_request ? header.type == RY_GET
                                                        : header.type == RY_PUT || header.type == RY_REPLY;
    return fits ? nullptr : "a request with the wrong type of LNet header";
}

}  // namespace

std::size_t encode(const Message& message, std::uint8_t* out) {
    const Layout layout = layout_of(message.type);
    std::size_t size = layout.size;
    if (layout.terms != 0) store_terms(out + layout.terms, message.terms);
    if (layout.header != 0) wire::encode_header(message.header, header_form, out + layout.header);
    if (layout.cookie != 0) store(out + layout.cookie, message.cookie);
    if (layout.sink_cookie != 0) store(out + layout.sink_cookie, message.sink_cookie);
    if (layout.status != 0) store(out + layout.status, static_cast<std::uint32_t>(message.status));
    if (layout.has_descriptor) {
        store(out + size - 8, message.key);
        store(out + size - 4, static_cast<std::uint32_t>(message.fragments.size()));
        for (const Fragment& fragment : message.fragments) {
            store(out + size, fragment.length);
            store(out + size + 4, fragment.address);
            size += fragment_bytes;
        }
    }
    if (message.type == Type::immediate) size += message.header.payload_length;

    store(out, magic);
    store(out + 4, protocol_version);
    out[6] = static_cast<std::uint8_t>(message.type);
    out[7] = message.credits;
    store(out + 8, static_cast<std::uint32_t>(size));
    store(out + checksum_offset, std::uint32_t{0});
    store_end(out + 16, message.from);
    store_end(out + 32, message.to);
    return size;
}

const char* decode(std::span<const std::uint8_t> bytes, Message& message, FragmentRoom& room) {
    if (bytes.size() < body) return "a message that is cut short";
    const auto in = reader_of(bytes.data());
    if (!in) return "a message that is not o2iblnd's";
    if (in->get<std::uint16_t>(4) != protocol_version) return "a version of o2iblnd other than 0x12";
    message.type = Type{bytes[6]};
    const Layout layout = layout_of(message.type);
    if (layout.size == 0) return "an unknown type of message";
    const std::size_t size = in->get<std::uint32_t>(8);
    if (size > bytes.size() || size < layout.size) return "a message that is cut short";
    bytes = bytes.first(size);
    if (const auto sum = in->get<std::uint32_t>(checksum_offset);
        sum != 0 && sum != checksum<std::uint8_t>(bytes) && sum != checksum<std::int8_t>(bytes)) {
        return "a message with a wrong checksum";
    }

    message.credits = bytes[7];
    message.from = in->end(16);
    message.to = in->end(32);
    if (layout.terms != 0) message.terms = in->terms(layout.terms);
    // Cookies are opaque: they go back as they came, whatever the sender's order.
    if (layout.cookie != 0) message.cookie = wire::load<std::uint64_t>(&bytes[layout.cookie]);
    if (layout.sink_cookie != 0) message.sink_cookie = wire::load<std::uint64_t>(&bytes[layout.sink_cookie]);
    if (layout.status != 0) message.status = static_cast<std::int32_t>(in->get<std::uint32_t>(layout.status));
    if (layout.header != 0) {
        message.header = wire::decode_header(&bytes[layout.header], header_form);
        if (const char* fault = check_header(message, size)) return fault;
    }
    return layout.has_descriptor ? decode_descriptor(*in, layout.size, size, message, room) : nullptr;
}

std::array<std::uint8_t, 24> encode(const Reject& reject) {
    std::array<std::uint8_t, 24> out{};
    store(out.data(), magic);
    store(&out[4], reject.version);
    out[6] = static_cast<std::uint8_t>(reject.reason);
    store(&out[8], static_cast<std::uint64_t>(reject.stamp));
    store_terms(&out[16], reject.terms);
    return out;
}

std::optional<Reject> decode_reject(std::span<const std::uint8_t> bytes) {
    const auto in = bytes.size() >= 24 ? reader_of(bytes.data()) : std::nullopt;
    if (!in) return std::nullopt;
    return Reject{Reason{bytes[6]}, Stamp{in->get<std::uint64_t>(8)}, in->terms(16),
                  in->get<std::uint16_t>(4)};
}

}  // namespace railyard::o2ib

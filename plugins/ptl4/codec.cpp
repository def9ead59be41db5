#include "plugins/ptl4/codec.hpp"

#include <boost/crc.hpp>
#include <cstring>

#include "wire/buffer.hpp"
#include "wire/nid.hpp"

namespace railyard::ptl4 {
namespace {

using wire::load;
using wire::store;

constexpr std::uint32_t magic = 0x3450'5952;  // "RYP4"
constexpr std::uint8_t version = 1;
constexpr std::size_t checksum_offset = 12;
constexpr std::size_t payload_offset = largest_message - largest_immediate;

constexpr unsigned answer_flag = 1U << 0U;
constexpr unsigned credit_flag = 1U << 1U;
constexpr unsigned checksum_flag = 1U << 2U;

/// So that the next message in a receive buffer is aligned.
std::size_t padded(std::size_t size) { return (size + 7) / 8 * 8; }

std::size_t size_of(const Message& message) {
    if (!message.has_lnet_header()) return header_size;
    return payload_offset + (message.type == Type::immediate ? message.lnet.payload_length : 0);
}

std::uint32_t checksum_of(std::span<const std::uint8_t> bytes) {
    boost::crc_32_type crc;
    crc.process_bytes(bytes.data(), checksum_offset);
    const auto rest = bytes.subspan(checksum_offset + sizeof(std::uint32_t));
    crc.process_bytes(rest.data(), rest.size());
    return crc.checksum();
}

bool is_consistent(const Message& message) {
    if (message.is_refusal()) return message.reason <= Reason::dial_only;
    if (message.depth == 0 || message.source_session == 0) return false;
    if (!message.has_lnet_header()) return true;
    if (!wire::is_well_formed(message.lnet)) return false;
    if (message.type == Type::immediate) return message.lnet.payload_length <= largest_immediate;
    if (message.bulk_length == 0 || message.bulk_length > RY_MTU_BYTES) return false;
    return message.type == Type::get ? message.lnet.type == RY_GET
                                     : message.bulk_length == message.lnet.payload_length;
}

}  // namespace

std::uint32_t encode(const Message& message, const ry_buffer& payload, bool with_checksum,
                     std::uint8_t* out) {
    const std::size_t used = size_of(message);
    const auto size = static_cast<std::uint32_t>(padded(used));
    store(out, magic);
    out[4] = version;
    out[5] = static_cast<std::uint8_t>(message.type);
    out[6] = static_cast<std::uint8_t>((message.is_answer ? answer_flag : 0) |
                                       (message.takes_credit ? credit_flag : 0) |
                                       (with_checksum ? checksum_flag : 0));
    out[7] = static_cast<std::uint8_t>(message.reason);
    store(out + 8, size);
    store(out + 16, wire::to_nid4(message.source.nid));
    store(out + 24, wire::to_nid4(message.destination.nid));
    store(out + 32, message.source.pid);
    store(out + 36, message.destination.pid);
    store(out + 40, message.source_session);
    store(out + 48, message.destination_session);
    store(out + 56, message.grant);
    store(out + 64, message.depth);
    store(out + 68, message.bulk_length);
    store(out + 72, message.cookie);
    if (message.has_lnet_header())
        wire::encode_header(message.lnet, wire::HeaderForm::large, out + header_size);
    if (payload.length > 0) wire::gather(payload, out + payload_offset);
    std::memset(out + used, 0, size - used);
    store(out + checksum_offset, with_checksum ? checksum_of({out, size}) : 0);
    return size;
}

std::variant<Message, Flaw> decode(std::span<const std::uint8_t> bytes) {
    const std::uint8_t* in = bytes.data();
    if (bytes.size() < header_size || load<std::uint32_t>(in) != magic || in[4] != version)
        return Flaw::malformed;
    if (load<std::uint32_t>(in + checksum_offset) !=
        ((in[6] & checksum_flag) != 0 ? checksum_of(bytes) : 0)) {
        return Flaw::checksum;
    }
    Message message{
        .type = static_cast<Type>(in[5]),
        .reason = static_cast<Reason>(in[7]),
        .is_answer = (in[6] & answer_flag) != 0,
        .takes_credit = (in[6] & credit_flag) != 0,
        .source = {wire::from_nid4(load<std::uint64_t>(in + 16)), load<std::uint32_t>(in + 32)},
        .destination = {wire::from_nid4(load<std::uint64_t>(in + 24)), load<std::uint32_t>(in + 36)},
        .source_session = load<std::uint64_t>(in + 40),
        .destination_session = load<std::uint64_t>(in + 48),
        .grant = load<std::uint64_t>(in + 56),
        .depth = load<std::uint32_t>(in + 64),
        .bulk_length = load<std::uint32_t>(in + 68),
        .cookie = load<std::uint64_t>(in + 72)};
    if (in[5] >= type_count || load<std::uint32_t>(in + 8) != bytes.size()) return Flaw::malformed;
    if (message.has_lnet_header()) {
        if (bytes.size() < payload_offset) return Flaw::malformed;
        message.lnet = wire::decode_header(in + header_size, wire::HeaderForm::large);
        if (message.type == Type::immediate) message.payload = in + payload_offset;
    }
    if (!is_consistent(message) || padded(size_of(message)) != bytes.size()) return Flaw::malformed;
    return message;
}

}  // namespace railyard::ptl4

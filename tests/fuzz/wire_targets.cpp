// The codecs of LNet and of the drivers, and the text of NIDs. What is decoded must encode to the same again.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstring>

#include "plugins/bond-ib/arp_packet.hpp"
#include "plugins/o2ib/codec.hpp"
#include "plugins/ptl4/codec.hpp"
#include "plugins/socket/codec.hpp"
#include "plugins/socket/tls/keys.hpp"
#include "softportals/job.hpp"
#include "tests/fuzz/target.hpp"
#include "wire/nid.hpp"
#include "wire/nid_range.hpp"
#include "wire/ping_buffer.hpp"

namespace railyard::fuzz {
namespace {

using wire::HeaderForm;

/// For types with no padding.
template <typename T>
T any(Random& random) {
    T value;
    std::memcpy(static_cast<void*>(&value), noise(random, sizeof value).data(), sizeof value);
    return value;
}

template <typename T>
bool same_bytes(const T& a, const T& b) {
    static_assert(std::has_unique_object_representations_v<T>);
    return std::memcmp(&a, &b, sizeof a) == 0;
}

Nid any_nid(Random& random, bool may_be_large = true) {
    const auto number = static_cast<std::uint16_t>(random.spread(0, 65535));
    if (may_be_large && random.percent(30))
        return {Net{wire::tcp_type, number}, any<std::array<std::uint8_t, 16>>(random)};
    return {Net{random.pick<std::uint8_t>({wire::tcp_type, wire::o2ib_type, ptl4::net_type}), number},
            any<std::uint32_t>(random)};
}

ry_process any_process(Random& random, bool may_be_large) {
    return wire::to_abi(any_nid(random, may_be_large), any<Pid>(random));
}

ry_header any_header(Random& random, std::uint32_t type, bool may_be_large) {
    auto header = any<ry_header>(random);
    header.dest = any_process(random, may_be_large);
    header.src = any_process(random, may_be_large);
    header.type = type;
    header.payload_length = type == RY_PUT ? static_cast<std::uint32_t>(random.spread(1, 200)) : 0;
    return header;
}

// ---- LNet ----

bool check_header(Input input) {
    const HeaderForm form = input.size() < size_of(HeaderForm::large) ? HeaderForm::nid4 : HeaderForm::large;
    if (input.size() < size_of(form)) return false;
    const ry_header header = wire::decode_header(input.data(), form);
    std::vector<std::uint8_t> again(size_of(form));
    wire::encode_header(header, form, again.data());
    require(std::ranges::equal(again, input.first(again.size())), "a header encodes to its bytes");
    require(!wire::from_abi(header.src).to_string().empty(), "any NID can be printed");
    return wire::is_well_formed(header);
}

std::string generate_header(Random& random) {
    const HeaderForm form = random.pick({HeaderForm::nid4, HeaderForm::large});
    const ry_header header =
        any_header(random, random.pick<std::uint32_t>({RY_ACK, RY_PUT, RY_GET}), form == HeaderForm::large);
    std::vector<std::uint8_t> bytes(size_of(form));
    wire::encode_header(header, form, bytes.data());
    require(same_bytes(wire::decode_header(bytes.data(), form), header), "a header decodes as it was");
    return string_of(bytes);
}

constexpr std::size_t extension_size = size_of(HeaderForm::nid4) + wire::Update::size;

/// A header, and the payload of an OPEN or an ATOMIC.
bool check_extension(Input input) {
    if (input.size() < extension_size) return false;
    const ry_header header = wire::decode_header(input.data(), HeaderForm::nid4);
    const std::uint8_t* payload = &input[size_of(HeaderForm::nid4)];
    ry_header again = header;
    const wire::Stamp stamp = wire::Stamp::of(header);
    wire::Handle{}.write_to(again);
    stamp.write_to(again);
    const auto word = wire::KindWord::of(header);
    if (word && wire::type_of(word->kind) == header.type) word->write_to(again);
    require(same_bytes(again, header), "a stamp and a kind encode to their bytes");

    const wire::Seq near = wire::first_seq(stamp.tag) + stamp.ack;
    const wire::Seq whole = wire::expand(stamp.seq, near);
    require(whole % wire::seq_span == stamp.seq, "a number keeps its low bits");
    require(std::max(whole, near) - std::min(whole, near) <= wire::seq_span / 2, "it is the nearest one");

    std::array<std::uint8_t, wire::Update::size> bytes{};
    wire::Opening::decode(payload).encode(bytes.data());
    require(std::memcmp(bytes.data(), payload, wire::Opening::size) == 0, "an opening encodes to its bytes");
    const auto update = wire::Update::decode(payload);
    if (!update) return false;
    update->encode(bytes.data());
    const std::size_t used = bytes.size() - (update->op == AtomicOp::compare_and_swap ? 0 : 8);
    require(std::memcmp(bytes.data(), payload, used) == 0, "an update encodes to its bytes");
    return word.has_value();
}

std::string generate_extension(Random& random) {
    ry_header header = any_header(random, RY_PUT, false);
    wire::KindWord{random.pick({wire::Kind::atomic, wire::Kind::get, wire::Kind::probe})}.write_to(header);
    std::vector<std::uint8_t> bytes(extension_size);
    wire::encode_header(header, HeaderForm::nid4, bytes.data());
    const AtomicValue value{random.pick({AtomicType::u32, AtomicType::i64}), random.next()};
    wire::Update{random.pick({AtomicOp::sum, AtomicOp::compare_and_swap}), random.next(), value, value}
        .encode(&bytes[size_of(HeaderForm::nid4)]);
    return string_of(bytes);
}

bool check_ping_buffer(Input input) {
    const auto buffer = wire::PingBuffer::decode(input);
    if (!buffer) return false;
    const Address address = buffer->address();
    for (const Nid& nid : address.nids) require(buffer->lists(nid), "it lists each NID of its address");
    const auto again = wire::PingBuffer::decode(buffer->encode());
    require(again == buffer, "a ping buffer encodes to the same again", address.to_string());
    return true;
}

std::string generate_ping_buffer(Random& random) {
    wire::PingBuffer buffer{.pid = any<Pid>(random),
                            .sequence = any<std::uint32_t>(random),
                            .routes = random.percent(50),
                            .multi_rail = random.percent(50),
                            .discovery = random.percent(50)};
    for (auto left = random.below(6); left > 0; --left) buffer.add({any_nid(random), random.percent(50)});
    if (random.percent(50)) {
        buffer.trailer = {.never_dial = random.percent(50),
                          .mine = Incarnation{random.next() | 1U},
                          .yours = any<Incarnation>(random),
                          .tag = any<wire::Tag>(random),
                          .window = 64U << random.below(10),
                          .hold_time = 1ms * any<std::uint32_t>(random)};
    }
    require(wire::PingBuffer::decode(buffer.encode()) == buffer, "a ping buffer decodes as it was");
    return string_of(buffer.encode());
}

// ---- Drivers ----

/// TCP may cut it anywhere, and the reader asks for no more than it is told to.
template <typename T>
socklnd::Decoded<T> decode_in_steps(Input input, socklnd::Decoded<T> (*decode)(socklnd::ByteSpan)) {
    const auto whole = decode(input);
    auto step = decode({});
    for (std::size_t had = 0; step.result == socklnd::Decoding::incomplete && step.size <= input.size();) {
        require(step.size > had, "what is incomplete asks for more");
        had = step.size;
        step = decode(std::vector<std::uint8_t>(input.data(), input.data() + had));
    }
    require(step.result == whole.result && step.size == whole.size, "the cuts make no difference");
    require(whole.result != socklnd::Decoding::done || whole.size <= input.size(), "it took what was there");
    return whole;
}

bool check_acceptor_request(Input input) {
    const auto request = decode_in_steps(input, socklnd::decode_request);
    if (request.result != socklnd::Decoding::done) return false;
    const auto again = socklnd::decode_request(socklnd::encode_request(request.value));
    require(
        std::ranges::equal(wire::from_abi(again.value).address(), wire::from_abi(request.value).address()) &&
            wire::from_abi(again.value).net() == wire::from_abi(request.value).net(),
        "a request encodes to the same again");
    return true;
}

std::string generate_acceptor_request(Random& random) {
    const ry_nid wanted = wire::to_abi(any_nid(random));
    const auto bytes = socklnd::encode_request(wanted);
    require(same_bytes(socklnd::decode_request(bytes).value, wanted), "a request decodes as it was");
    return string_of(bytes);
}

void require_round_trip(const socklnd::Hello& hello) {
    const socklnd::Hello again = socklnd::decode_hello(socklnd::encode_hello(hello)).value;
    require(again.version == hello.version && same_bytes(again.source, hello.source) &&
                same_bytes(again.destination, hello.destination) && again.incarnation == hello.incarnation &&
                again.type == hello.type,
            "a hello decodes as it was");
}

/// A hello, and perhaps the start of a frame.
bool check_hello(Input input) {
    const auto hello = decode_in_steps(input, socklnd::decode_hello);
    if (hello.result != socklnd::Decoding::done) return false;
    require_round_trip(hello.value);
    if (input.size() < hello.size + socklnd::Prefix::size) return true;
    const auto prefix = socklnd::Prefix::decode(&input[hello.size], hello.value.order);
    std::array<std::uint8_t, socklnd::Prefix::size> bytes{};
    prefix.encode(bytes.data());
    const auto again = socklnd::Prefix::decode(bytes.data(), wire::ByteOrder::little);
    require(again.type == prefix.type && again.asked_cookie == prefix.asked_cookie &&
                again.acknowledged_cookie == prefix.acknowledged_cookie,
            "a prefix encodes to the same again");
    return true;
}

std::string generate_hello(Random& random) {
    const bool is_large = random.percent(50);
    const socklnd::Hello hello{is_large ? socklnd::Version::v4 : socklnd::Version::v3,
                               any_process(random, is_large), wire::to_abi(any_nid(random, is_large)),
                               random.next(), static_cast<socklnd::ConnectionType>(random.below(4))};
    require_round_trip(hello);
    return string_of(socklnd::encode_hello(hello)) + noise(random, socklnd::Prefix::size);
}

std::vector<std::uint8_t> bytes_of(const o2ib::Message& message) {
    std::vector<std::uint8_t> bytes(o2ib::message_bytes + message.header.payload_length);
    bytes.resize(o2ib::encode(message, bytes.data()));
    return bytes;
}

bool check_o2ib(Input input) {
    if (const auto reject = o2ib::decode_reject(input)) {
        const auto again = o2ib::decode_reject(o2ib::encode(*reject));
        require(again && again->reason == reject->reason && again->stamp == reject->stamp &&
                    again->terms == reject->terms && again->version == reject->version,
                "a reject encodes to the same again");
    }
    o2ib::Message message;
    o2ib::FragmentRoom room;
    if (o2ib::decode(input, message, room) != nullptr) return false;
    const std::vector<std::uint8_t> bytes = bytes_of(message);
    require(bytes.size() <= input.size(), "all of a message was there");
    // With no checksum and in our order, only the length may differ.
    constexpr std::size_t after_checksum = 16;
    if (input[0] == bytes[0] && message.type != o2ib::Type::immediate) {
        require(std::ranges::equal(Input{bytes}.subspan(after_checksum),
                                   input.first(bytes.size()).subspan(after_checksum)),
                "a message encodes to its bytes");
    }
    o2ib::Message again;
    require(o2ib::decode(bytes, again, room) == nullptr && bytes_of(again) == bytes,
            "a message encodes to the same again");
    return true;
}

std::string generate_o2ib(Random& random) {
    using enum o2ib::Type;
    const o2ib::Type type = random.pick({connect, accept, noop, immediate, put_request, put_nak, put_ack,
                                         put_done, get_request, get_done, put_offer});
    std::vector<o2ib::Fragment> fragments(random.spread(1, o2ib::most_fragments));
    for (o2ib::Fragment& fragment : fragments) fragment = {random.next(), any<std::uint32_t>(random)};
    return string_of(bytes_of({.type = type,
                               .credits = any<std::uint8_t>(random),
                               .from = any<o2ib::End>(random),
                               .to = any<o2ib::End>(random),
                               .terms = any<o2ib::Terms>(random),
                               .header = any_header(random, type == get_request ? RY_GET : RY_PUT, false),
                               .cookie = random.next(),
                               .status = any<std::int32_t>(random),
                               .fragments = fragments}));
}

std::vector<std::uint8_t> bytes_of(const ptl4::Message& message, bool with_checksum) {
    const std::uint32_t length = message.type == ptl4::Type::immediate ? message.lnet.payload_length : 0;
    const ry_segment payload{const_cast<std::uint8_t*>(message.payload), length, nullptr};
    std::vector<std::uint8_t> bytes(ptl4::largest_message);
    bytes.resize(ptl4::encode(message, {&payload, 0, length}, with_checksum, bytes.data()));
    return bytes;
}

bool check_ptl4(Input input) {
    const auto decoded = ptl4::decode(input);
    const auto* message = std::get_if<ptl4::Message>(&decoded);
    if (message == nullptr) return false;
    const std::vector<std::uint8_t> bytes = bytes_of(*message, true);
    require(bytes.size() == input.size(), "a message keeps its length");
    const auto again = ptl4::decode(bytes);
    require(again.index() == 0 && bytes_of(std::get<0>(again), true) == bytes,
            "a message encodes to the same again");
    return true;
}

std::string generate_ptl4(Random& random) {
    const auto type = static_cast<ptl4::Type>(random.below(ptl4::type_count));
    const ry_header header = any_header(random, type == ptl4::Type::get ? RY_GET : RY_PUT, true);
    const std::string payload = noise(random, header.payload_length);
    return string_of(bytes_of({.type = type,
                               .source = any_process(random, false),
                               .destination = any_process(random, false),
                               .source_session = random.next() | 1U,
                               .grant = random.next(),
                               .depth = 8,
                               .bulk_length = std::max(header.payload_length, 1U),
                               .cookie = random.next(),
                               .lnet = header,
                               .payload = reinterpret_cast<const std::uint8_t*>(payload.data())},
                              random.percent(20)));
}

bool check_portals_frame(Input input) {
    if (input.size() < softportals::Frame::size) return false;
    const auto again = softportals::Frame::decode(input.data()).encode();
    require(std::ranges::equal(again, input.first(again.size())), "a frame encodes to its bytes");
    return true;
}

std::string generate_portals_frame(Random& random) { return noise(random, softportals::Frame::size); }

std::vector<std::uint8_t> bytes_of(const bond::ArpPacket& packet) {
    return bond::encode_arp({.name = {}, .hardware = packet.sender_hardware}, packet);
}

bool check_arp(Input input) {
    const auto packet = bond::decode_arp(input);
    if (!packet) return false;
    constexpr std::size_t after_hardware_type = 2;
    const std::vector<std::uint8_t> bytes = bytes_of(*packet);
    require(bytes.size() <= input.size() &&
                std::ranges::equal(Input{bytes}.subspan(after_hardware_type),
                                   input.first(bytes.size()).subspan(after_hardware_type)),
            "a packet encodes to its bytes");
    return true;
}

std::string generate_arp(Random& random) {
    const platform::HardwareAddress hardware(random.pick({6U, 20U}), any<std::uint8_t>(random));
    const platform::IpAddress address{any<std::array<std::uint8_t, 4>>(random)};
    return string_of(bytes_of({random.percent(50), hardware, address, hardware, address}));
}

// ---- Text ----

template <typename T>
bool prints_as_it_parses(std::string_view text) {
    const Result<T> parsed = T::parse(text);
    if (!is_taken(parsed)) return false;
    const Result<T> again = T::parse(parsed->to_string());
    require(again && *again == *parsed, "what is printed parses to the same", parsed->to_string());
    return true;
}

bool check_nid(Input input) {
    prints_as_it_parses<Net>(text_of(input));
    const bool is_nid = prints_as_it_parses<Nid>(text_of(input));
    const bool is_address = prints_as_it_parses<Address>(text_of(input));
    require(is_address || !is_nid, "a NID is an address");
    return is_address;
}

std::string generate_nid(Random& random) {
    Address address{random.pick({Pid::lustre, Pid{7001}})};
    for (auto left = random.between(1, 3); left > 0; --left) address.nids.push_back(any_nid(random));
    require(Address::parse(address.to_string()).value() == address, "an address parses as it was");
    return address.to_string();
}

bool check_range(Input input) {
    constexpr std::size_t most = 300;
    if (const auto numbers = wire::NumberRange::parse(text_of(input), most); is_taken(numbers)) {
        const std::vector<std::uint32_t> listed = numbers->list();
        require(listed.size() == numbers->size(), "a range knows its size");
        for (std::uint32_t number = 0; number <= most + 1; ++number) {
            require(numbers->contains(number) == (std::ranges::find(listed, number) != listed.end()),
                    "it contains just what it lists");
        }
    }
    const auto range = wire::NidRange::parse(text_of(input));
    if (!is_taken(range)) return false;
    const auto nets = range->list_nets(most).value_or(std::vector<Net>{});
    const auto nids = range->list_nids(most).value_or(std::vector<Nid>{});
    require(nets.size() <= most && nids.size() <= most, "a list keeps to its limit");
    for (const Net net : nets) require(range->touches(net), "it touches the nets that it lists");
    for (const Nid& nid : nids) {
        require(range->contains(nid), "it contains the NIDs that it lists", nid.to_string());
        const auto again = Nid::parse(nid.to_string());
        require(again && *again == nid, "what it lists is a NID", nid.to_string());
    }
    return true;
}

std::string generate_range(Random& random) {
    const auto numbers = [&] {
        const std::uint64_t low = random.below(250);
        return fmt::format(fmt::runtime(random.pick({"{}", "*", "[{}-{}]", "[0x{:x},3,1-{}/7]"})), low,
                           low + 3);
    };
    return fmt::format(
        fmt::runtime(random.pick({"198.18.{0}.{1}@tcp{2}", "{0}@kfi {1}@gni{2}", "tcp{0} o2ib{1}",
                                  "198.18.0.0/24@tcp{0}", "2001:2::/48@tcp{0} 2001:2::1@o2ib"})),
        numbers(), numbers(), numbers());
}

// ---- TLS: what OpenSSL does not parse for us ----

std::string in_hex(Input bytes) {
    std::string text;
    for (const std::uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
    return text;
}

bool check_tls_key(Input input) {
    socklnd::tls::Keys::Psk psk{};
    if (!socklnd::tls::decode_psk(text_of(input), psk)) return false;
    const std::string digits = in_hex(psk);
    const auto lower = [](std::uint8_t letter) { return std::tolower(letter); };
    require(std::ranges::equal(digits, input.first(digits.size()), {}, {}, lower), "a key is its digits");
    require(text_of(input).find_first_not_of(" \r\n", digits.size()) == std::string_view::npos,
            "only blanks follow a key");
    return true;
}

std::string generate_tls_key(Random& random) {
    return in_hex(any<socklnd::tls::Keys::Psk>(random)) + random.pick({"", "\n", " \r\n"});
}

/// One URI among a certificate's alternative names.
bool check_tls_name(Input input) {
    constexpr std::string_view scheme = "lnet:";
    socklnd::tls::Names names;
    const bool is_added = names.add(text_of(input));
    const std::string shown = names.to_string();
    require(shown.size() < 256 &&
                std::ranges::all_of(shown, [](char each) { return each >= ' ' && each <= '~'; }),
            "names are fit for a log");
    if (!is_added) {
        require(shown == "no NID", "a name that is refused proves nothing", shown);
        return false;
    }
    require(text_of(input).starts_with(scheme), "only our scheme names NIDs");
    const auto range = wire::NidRange::parse(text_of(input).substr(scheme.size()));
    require(range && !range->names_nets(), "a name is a range of NIDs");
    for (const Nid& nid : range->list_nids(256).value_or(std::vector<Nid>{})) {
        require(names.cover(nid), "it covers the NIDs that it lists", nid.to_string());
        const Nid elsewhere{Net{static_cast<std::uint8_t>(nid.net().type + 1), nid.net().number},
                            nid.address()};
        require(!names.cover(elsewhere), "it covers no other type of net", nid.to_string());
    }
    return true;
}

std::string generate_tls_name(Random& random) {
    if (random.percent(50)) return "lnet:" + any_nid(random).to_string();
    return fmt::format(fmt::runtime(random.pick(
                           {"lnet:198.18.[0-{0}].2@tcp", "lnet:*@tcp{0}", "lnet:198.18.{0}.0/24@tcp[1,2]"})),
                       random.below(256));
}

}  // namespace

std::vector<Target> wire_targets() {
    return {{"header", check_header, generate_header},
            {"extension", check_extension, generate_extension},
            {"ping_buffer", check_ping_buffer, generate_ping_buffer},
            {"acceptor_request", check_acceptor_request, generate_acceptor_request},
            {"hello", check_hello, generate_hello},
            {"o2ib", check_o2ib, generate_o2ib},
            {"ptl4", check_ptl4, generate_ptl4},
            {"portals_frame", check_portals_frame, generate_portals_frame},
            {"arp", check_arp, generate_arp},
            {"nid", check_nid, generate_nid},
            {"range", check_range, generate_range},
            {"tls_key", check_tls_key, generate_tls_key},
            {"tls_name", check_tls_name, generate_tls_name}};
}

}  // namespace railyard::fuzz

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "tests/support/capture.hpp"
#include "wire/buffer.hpp"
#include "wire/nid.hpp"
#include "wire/ping_buffer.hpp"

namespace railyard::wire {
namespace {

using test::Octets;

Nid nid(std::string_view text) { return Nid::parse(text).value(); }

TEST(Nids, PrintAsLNetPrintsThem) {
    for (const auto& [written, printed] : std::initializer_list<std::pair<const char*, const char*>>{
             {"198.18.0.1@tcp", "198.18.0.1@tcp"},
             {"198.18.0.1", "198.18.0.1@tcp"},
             {"198.18.0.1@tcp0", "198.18.0.1@tcp"},
             {"198.18.0.1@o2ib12", "198.18.0.1@o2ib12"},
             {"2001:2:0:0::1@tcp1", "2001:2::1@tcp1"},
             {"0x18@ptlf1", "24@ptlf1"},
             {"0@lo", "0@lo"}}) {
        EXPECT_EQ(nid(written).to_string(), printed);
    }
}

TEST(Nids, HaveLNetsBinaryForms) {
    EXPECT_EQ(to_nid4(to_abi(nid("198.18.0.1@tcp"))), 0x00020000c6120001U);
    EXPECT_EQ(to_nid4(to_abi(Nid::loopback())), 0x0009000000000000U);
    EXPECT_EQ(nid("198.18.0.1@tcp3").large_form(), (Nid::LargeForm{0, 2, 0, 3, 198, 18, 0, 1}));
    EXPECT_EQ(nid("2001:2::1@tcp").large_form()[0], 12);
}

TEST(Nids, BadTextNamesTheCause) {
    for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
             {"198.18.0@tcp", "not an IP address"},
             {"198.18.0.1@tpc", "unknown net type"},
             {"198.18.0.1@tcp65536", "too large"},
             {"4294967296@gni", "32-bit number"},
             {"0@lo1", "no number"},
             {"1@lo", "one address"},
             {"", "not an IP address"},
             {"0-198.18.0.1@tcp", "valid PID"},
             {"198.18.0.1@tcp,", "not an IP address"}}) {
        const auto parsed = Address::parse(text);
        ASSERT_FALSE(parsed) << text;
        EXPECT_NE(parsed.error().cause.find(cause), std::string::npos) << parsed.error().cause;
        EXPECT_FALSE(parsed.error().cure.empty());
    }
}

TEST(Nids, APluginsNetTypeIsKnownOnlyWhereItIsGiven) {
    const std::array<NetType, 1> added{{{"udp", 200, true}}};
    EXPECT_FALSE(Nid::parse("198.18.0.1@udp2"));
    EXPECT_EQ(Nid::parse("198.18.0.1@udp2", added)->to_string(added), "198.18.0.1@udp2");
}

TEST(Nids, AWholeAddressRoundTrips) {
    const Address address = Address::parse(" 7001-198.18.0.2@tcp, 2001:2::2@tcp1,198.18.0.2@tcp\n").value();
    EXPECT_EQ(address.pid, Pid{7001});
    EXPECT_EQ(address.to_string(), "7001-198.18.0.2@tcp,2001:2::2@tcp1");
    EXPECT_EQ(Address::parse("12345-198.18.0.2@tcp")->to_string(), "198.18.0.2@tcp");
}

TEST(Nids, ShareASubnetUpToItsLastBit) {
    EXPECT_TRUE(same_subnet(nid("198.18.0.1"), nid("198.18.1.1"), 23));
    EXPECT_FALSE(same_subnet(nid("198.18.0.1"), nid("198.18.1.1"), 24));
    EXPECT_FALSE(same_subnet(nid("198.18.0.1"), nid("198.18.0.2@tcp1"), 0));
    EXPECT_FALSE(same_subnet(nid("198.18.0.1"), nid("2001:2::1"), 0));
}

/// The first ping buffer in a capture, as long as the header before it says.
Octets first_ping_buffer(const std::string& file, HeaderForm form) {
    const std::string_view magic = "gnip";
    for (const auto& conversation : test::read_capture(file)) {
        const Octets& bytes = conversation.from_listener;
        const auto start = std::ranges::search(bytes, magic).begin();
        if (start == bytes.end()) continue;
        return {start, start + decode_header(&*start - size_of(form), form).payload_length};
    }
    return {};
}

PingBuffer decoded(const Octets& bytes) {
    return PingBuffer::decode(bytes).value_or(PingBuffer{.sequence = 0});
}

TEST(PingBuffers, AKernelsIsReadAndWrittenByteForByte) {
    const Octets bytes = first_ping_buffer("tcp-ping.pcap", HeaderForm::nid4);
    const PingBuffer buffer = decoded(bytes);
    EXPECT_EQ(buffer.address().to_string(), "198.18.0.2@tcp");
    EXPECT_TRUE(buffer.multi_rail && buffer.discovery && !buffer.routes && !buffer.trailer);
    EXPECT_EQ(buffer.encode(), bytes);
}

TEST(PingBuffers, AKernelsWithAnIpv6PrimaryIsToo) {
    const Octets bytes = first_ping_buffer("tcp-ipv6.pcap", HeaderForm::large);
    const PingBuffer buffer = decoded(bytes);
    EXPECT_EQ(buffer.address().to_string(), "2001:2::2@tcp1,198.18.0.2@tcp");
    EXPECT_EQ(buffer.encode(), bytes);
}

TEST(PingBuffers, ComeInEitherByteOrder) {
    const PingBuffer buffer{.pid = Pid{7001}, .sequence = 5, .entries = {{nid("198.18.0.1"), false}}};
    Octets bytes = buffer.encode();
    std::ptrdiff_t at = 0;
    for (const int size : {4, 4, 4, 4, 8, 4, 4, 8, 4, 4}) {
        std::reverse(bytes.begin() + at, bytes.begin() + at + size);
        at += size;
    }
    EXPECT_EQ(decoded(bytes), buffer);
}

TEST(PingBuffers, OneThatIsCutNeverLooksLikeAKernels) {
    PingBuffer buffer;
    buffer.add({nid("2001:2::1")});
    buffer.add({nid("198.18.0.1")});
    const std::size_t plain_size = buffer.encode().size();
    buffer.trailer =
        Trailer{.mine = Incarnation{7}, .tag = Tag{9}, .window = 4096, .transfers = 16, .hold_time = 180s};
    const Octets bytes = buffer.encode();
    ASSERT_EQ(bytes.size(), plain_size + 48);
    EXPECT_EQ(Octets(&bytes[plain_size], &bytes[plain_size + 8]),
              (Octets{'R', 'A', 'I', 'L', 'Y', 'R', 'D', 0xd1}));
    EXPECT_EQ(bytes[plain_size + 12], 0b11);  // Slicing and atomics.
    EXPECT_EQ(decoded(bytes), buffer);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        const bool shows_no_mark = size >= plain_size && size < plain_size + 8;
        EXPECT_EQ(PingBuffer::decode(std::span{bytes}.first(size)).has_value(), shows_no_mark) << size;
    }
}

TEST(Stamps, HaveTheDocumentedBytes) {
    ry_header header{};
    const Tag tag{0x1a2b3c4d};
    KindWord{Kind::put, KindWord::now, 9}.write_to(header);
    Stamp{tag, first_seq(tag) + 2, 0x0badcafe00, 2}.write_to(header);
    Octets bytes(72);
    encode_header(header, HeaderForm::nid4, bytes.data());
    EXPECT_EQ(Octets(&bytes[32], &bytes[48]),
              (Octets{0x4d, 0x3c, 0x2b, 0x1a, 2, 0x4d, 0x3c, 0x2b, 0x1a, 0, 0xfe, 0xca, 0xad, 0x0b, 2, 0}));
    EXPECT_EQ(Octets(&bytes[64], &bytes[68]), (Octets{9, 1, 1, 0x52}));
    EXPECT_EQ(Stamp::of(header), (Stamp{tag, 0x1a2b3c4d02, 0x0badcafe00, 2}));
}

TEST(Updates, HaveTheDocumentedBytesAndNoOthers) {
    Octets bytes(Update::size, 0xff);
    Update{AtomicOp::compare_and_swap, 0x0100000004, AtomicValue::i32(-2), AtomicValue::i32(7)}.encode(
        bytes.data());
    EXPECT_EQ(bytes, (Octets{3,    1,    0,    0,    0, 0, 0, 0, 4, 0, 0, 0, 1, 0, 0, 0,
                             0xfe, 0xff, 0xff, 0xff, 0, 0, 0, 0, 7, 0, 0, 0, 0, 0, 0, 0}));
    EXPECT_EQ(Update::decode(bytes.data()).value_or(Update{}).operand, AtomicValue::i32(-2));

    using Change = std::pair<std::size_t, std::uint8_t>;
    for (const auto& [at, value] :
         std::vector<Change>{{0, 0}, {0, 11}, {1, 0}, {1, 6}, {2, 1}, {7, 1}, {20, 1}, {31, 1}}) {
        Octets wrong = bytes;
        wrong[at] = value;
        EXPECT_FALSE(Update::decode(wrong.data())) << at;
    }
}

TEST(Stamps, NumbersExpandAcrossTheWrap) {
    const Seq wrap = 2 * seq_span;
    EXPECT_EQ(expand(3, wrap - 2), wrap + 3);
    EXPECT_EQ(expand(seq_span - 2, wrap + 3), wrap - 2);
}

TEST(Buffers, AWindowCrossesSegments) {
    std::array<char, 3> first{};
    std::array<char, 1> second{};
    std::array<char, 4> third{};
    const std::array<ry_segment, 3> segments{
        {{first.data(), 3, nullptr}, {second.data(), 1, nullptr}, {third.data(), 4, nullptr}}};
    scatter(window(segments.data(), 2, 4), "abcd");
    EXPECT_EQ(first, (std::array<char, 3>{0, 0, 'a'}));
    EXPECT_EQ(third, (std::array<char, 4>{'c', 'd', 0, 0}));
    std::string rest(3, ' ');
    gather(after(window(segments.data(), 2, 4), 1), rest.data());
    EXPECT_EQ(rest, "bcd");
}

}  // namespace
}  // namespace railyard::wire

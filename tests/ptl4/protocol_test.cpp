// The parts of the driver that need no library.
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "plugins/ptl4/codec.hpp"
#include "plugins/ptl4/credits.hpp"
#include "plugins/ptl4/settings.hpp"
#include "wire/nid.hpp"

namespace railyard::ptl4 {
namespace {

std::vector<std::uint8_t> sample(bool with_checksum) {
    char text[] = "abc";
    const ry_segment segment{text, 3, nullptr};
    const Message message{.type = Type::immediate,
                          .takes_credit = true,
                          .source = {wire::from_nid4(0x000f'0001'0000'0018), 12345},
                          .destination = {wire::from_nid4(0x000f'0001'0000'0019), 7001},
                          .source_session = 5,
                          .destination_session = 7,
                          .grant = 2,
                          .depth = 8,
                          .lnet = {{}, {}, RY_PUT, 3, {}}};
    std::vector<std::uint8_t> bytes(largest_message, 0xee);
    bytes.resize(encode(message, {&segment, 0, 3}, with_checksum, bytes.data()));
    return bytes;
}

TEST(Ptl4Codec, TheLayoutIsAsDocumented) {
    const std::vector<std::uint8_t> bytes = sample(false);
    const std::vector<std::uint8_t> header{
        'R', 'Y', 'P', '4', 1,  1, 2, 0, 184, 0, 0,  0, 0,    0,    0, 0, 24,   0,    0, 0,
        1,   0,   15,  0,   25, 0, 0, 0, 1,   0, 15, 0, 0x39, 0x30, 0, 0, 0x59, 0x1b, 0, 0,
        5,   0,   0,   0,   0,  0, 0, 0, 7,   0, 0,  0, 0,    0,    0, 0, 2,    0,    0, 0,
        0,   0,   0,   0,   8,  0, 0, 0, 0,   0, 0,  0, 0,    0,    0, 0, 0,    0,    0, 0};
    EXPECT_EQ(std::vector(bytes.begin(), bytes.begin() + header_size), header);
    EXPECT_EQ(std::string(bytes.begin() + 176, bytes.end()), std::string("abc\0\0\0\0\0", 8));
    EXPECT_EQ(std::get<Message>(decode(bytes)).payload, &bytes[176]);
}

TEST(Ptl4Codec, TheChecksumCatchesAFlipInAnyByte) {
    const std::vector<std::uint8_t> whole = sample(true);
    ASSERT_TRUE(std::holds_alternative<Message>(decode(whole)));
    for (std::size_t at = 0; at < whole.size(); ++at) {
        std::vector<std::uint8_t> bytes = whole;
        bytes[at] ^= 4U;  // Among the flags, the checksum's own.
        EXPECT_EQ(std::get<Flaw>(decode(bytes)), at < 5 ? Flaw::malformed : Flaw::checksum) << at;
    }
}

TEST(Ptl4Codec, RefusesLengthsAndTypesThatDoNotFit) {
    const std::vector<std::uint8_t> whole = sample(false);
    for (std::size_t size = 0; size < whole.size(); ++size) {
        std::vector<std::uint8_t> bytes(whole.data(), whole.data() + size);
        if (size > 8) bytes[8] = static_cast<std::uint8_t>(size);
        EXPECT_TRUE(std::holds_alternative<Flaw>(decode(bytes))) << size;
    }
    // An unknown type, a bulk PUT of no bytes, no depth, and no session.
    for (const auto& [at, value] : {std::pair<std::size_t, std::uint8_t>{5, 6}, {5, 2}, {64, 0}, {40, 0}}) {
        std::vector<std::uint8_t> bytes = whole;
        bytes[at] = value;
        EXPECT_TRUE(std::holds_alternative<Flaw>(decode(bytes))) << at;
    }
}

TEST(Ptl4Codec, OnlyARefusalMayLackADepth) {
    for (const Reason reason : {Reason::unwanted, Reason::stale}) {
        std::vector<std::uint8_t> bytes(header_size);
        encode({.type = Type::nak, .reason = reason, .source_session = 1}, {}, false, bytes.data());
        EXPECT_EQ(std::holds_alternative<Message>(decode(bytes)), reason == Reason::stale);
    }
}

TEST(Ptl4Credits, AGrantThatIsRepeatedOrOvertakenDoesNoHarm) {
    Credits credits{4};
    for (int count = 0; count < 4; ++count) credits.spend();
    EXPECT_TRUE(credits.take_grant(3) && credits.take_grant(3) && credits.take_grant(1));
    EXPECT_EQ(credits.available(), 3U);
    EXPECT_FALSE(credits.take_grant(5));
}

TEST(Ptl4Credits, AGrantIsDueAtHalfOrWhenHeldMessagesLeaveThePeerNone) {
    Credits credits{8};
    for (int count = 1; count <= 4; ++count) {
        ASSERT_TRUE(credits.admit());
        credits.release();
        EXPECT_EQ(credits.is_grant_due(), count == 4);
    }
    EXPECT_EQ(credits.make_grant(), 4U);
    for (int count = 0; count < 8; ++count) ASSERT_TRUE(credits.admit());
    EXPECT_FALSE(credits.is_grant_due());
    credits.release();
    EXPECT_TRUE(credits.is_grant_due());
    EXPECT_FALSE(credits.admit());
}

Settings tuned(const std::map<std::string, std::int64_t>& written, bool can_be_direct = true) {
    std::vector<ry_setting> values;
    for (const ry_tunable& tunable : tunables()) {
        const bool is_set = written.contains(tunable.name);
        values.push_back({is_set ? written.at(tunable.name) : tunable.default_number, tunable.default_text,
                          is_set, nullptr});
    }
    tune(values.data(), can_be_direct);
    return Settings{values.data()};
}

TEST(Ptl4Settings, TheDefaultsAndTheTwoSpellings) {
    const Settings usual = tuned({});
    EXPECT_EQ(
        std::tuple(usual.credits, usual.peer_credits, usual.has_checksum, usual.threads, usual.is_staged),
        std::tuple(32, 8, false, 2, false));
    EXPECT_EQ(tuned({{"peercredits", 16}}).peer_credits, 16U);
    EXPECT_EQ(tuned({{"peercredits", 16}, {"peer_credits", 4}}).peer_credits, 4U);
    EXPECT_EQ(tuned({{"peercredits", 64}}).peer_credits, 32U);
    const Settings foreign = tuned({}, false);
    EXPECT_TRUE(foreign.is_staged);
}

}  // namespace
}  // namespace railyard::ptl4

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "services/selftest/histogram.hpp"
#include "services/selftest/message.hpp"
#include "services/stream/inbound.hpp"
#include "services/stream/message.hpp"
#include "services/stream/outbound.hpp"

namespace railyard::stream {
namespace {

TEST(ServiceMessages, KeepTheirReleasedLayout) {
    EXPECT_EQ(match_bits(Side::listener, Kind::open, StreamId{7}), 0x0000'0000'0000'0007U);
    EXPECT_EQ(match_bits(Side::acceptor, Kind::data, StreamId{0xabcdef012345}), 0x0082'abcd'ef01'2345U);
    EXPECT_EQ(match_bits(Side::connector, Kind::abort, StreamId{1}), 0x0060'0000'0000'0001U);
    EXPECT_EQ((Greeting{StreamId{9}, 32_MiB}.encode()), 0x0119'0000'0000'0009U);
    EXPECT_EQ(Greeting::decode(0x0119'0000'0000'0009U).window, 32_MiB);
    EXPECT_EQ(Greeting::decode(0x01ff'0000'0000'0009U).window, 0_B);
    EXPECT_EQ(Greeting::decode(0x010f'0000'0000'0009U).window, 0_B);
    EXPECT_EQ(selftest::match_bits(selftest::Message::echo, 5), 0x0102'0000'0000'0005U);
}

struct StreamInbound : testing::Test {
    bool arrive(std::uint64_t position, std::uint64_t length) {
        return inbound.arrive(Bytes{position}, Bytes{position % ring.size()}, Bytes{length});
    }

    std::vector<std::byte> ring = std::vector<std::byte>(65536);
    Inbound inbound{ring};
};

TEST_F(StreamInbound, ShowsOnlyWhatHasNoGapWhateverTheOrder) {
    std::vector<std::size_t> order(256);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937{1});
    std::vector<bool> here(order.size() + 1);
    ASSERT_TRUE(inbound.end_at(25600_B));
    for (const std::size_t piece : order) {
        EXPECT_FALSE(inbound.is_whole());
        ASSERT_TRUE(arrive(piece * 100, 100));
        here[piece] = true;
        ASSERT_EQ(inbound.readable().size(),
                  (std::find(here.begin(), here.end(), false) - here.begin()) * 100);
    }
    EXPECT_TRUE(inbound.is_whole());
}

TEST_F(StreamInbound, RefusesWhatNoSoundPeerSends) {
    ASSERT_TRUE(arrive(0, 10));
    ASSERT_TRUE(arrive(20, 10));
    EXPECT_FALSE(arrive(9, 2));   // Overlaps what is readable.
    EXPECT_FALSE(arrive(15, 6));  // Runs into an early range.
    EXPECT_FALSE(arrive(29, 5));  // Starts in one.
    EXPECT_FALSE(arrive(40, 0));
    EXPECT_FALSE(arrive(65536, 1));  // Beyond its credit.
    EXPECT_FALSE(arrive(UINT64_MAX, 1));
    EXPECT_FALSE(inbound.arrive(40_B, 41_B, 1_B));
    EXPECT_FALSE(inbound.end_at(29_B));
    ASSERT_TRUE(inbound.end_at(50_B));
    EXPECT_FALSE(inbound.end_at(50_B));
    EXPECT_FALSE(arrive(45, 6));
    EXPECT_EQ(inbound.readable().size(), 10U);
}

TEST_F(StreamInbound, KeepsABoundedNumberOfGaps) {
    for (std::uint64_t gap = 0; gap < max_chunks; ++gap) ASSERT_TRUE(arrive(2 * gap + 1, 1));
    EXPECT_FALSE(arrive(60000, 1));
    EXPECT_TRUE(arrive(0, 1));
}

TEST_F(StreamInbound, TakesMoreOnlyOnceItHasGivenCredit) {
    ASSERT_TRUE(arrive(0, 65536));
    inbound.consume(2047_B);
    EXPECT_FALSE(inbound.owes_credit());
    inbound.consume(1_B);
    EXPECT_TRUE(inbound.owes_credit());
    EXPECT_FALSE(arrive(65536, 2048));
    EXPECT_EQ(inbound.grant(), 2048_B);
    EXPECT_TRUE(arrive(65536, 2048));
    EXPECT_EQ(inbound.readable().size(), 65536U - 2048);  // The rest has wrapped around.
}

struct StreamOutbound : testing::Test {
    std::vector<std::size_t> send_all() {
        std::vector<std::size_t> sizes;
        while (const auto chunk = outbound.next()) {
            sizes.push_back(chunk->bytes.size());
            outbound.sent(*chunk, Ticket{1});
        }
        return sizes;
    }

    std::vector<std::byte> ring = std::vector<std::byte>(262144);
    Outbound outbound{ring};
};

TEST_F(StreamOutbound, SendsWhatCreditAllows) {
    outbound.commit(200_KiB);
    EXPECT_TRUE(send_all().empty());
    outbound.open(128_KiB);
    EXPECT_EQ(send_all(), (std::vector<std::size_t>{65536, 65536}));
    EXPECT_FALSE(outbound.credit(128_KiB + 1_B));
    EXPECT_TRUE(outbound.credit(100_KiB));
    EXPECT_TRUE(outbound.credit(1_KiB));  // One that was overtaken.
    EXPECT_EQ(send_all(), (std::vector<std::size_t>{65536, 8192}));
}

TEST_F(StreamOutbound, FreesNoRoomBehindAChunkThatIsStillOnItsWay) {
    outbound.open(1_MiB);
    outbound.commit(256_KiB);
    ASSERT_EQ(send_all().size(), 4U);
    outbound.deliver(1);
    EXPECT_TRUE(outbound.room().empty());
    outbound.deliver(0);
    EXPECT_EQ(outbound.room().size(), 131072U);
}

TEST_F(StreamOutbound, SendsSmallWritesAtOnceUntilThereIsABacklog) {
    outbound.open(1_MiB);
    std::size_t sent_alone = 0;
    for (int write = 0; write < 100; ++write) {
        outbound.commit(1_B);
        sent_alone += send_all().size();
    }
    EXPECT_EQ(sent_alone, 16U);
    outbound.deliver(3);
    EXPECT_EQ(send_all(), std::vector<std::size_t>{84});
}

TEST_F(StreamOutbound, RunsAheadByWhatWasAcknowledgedLately) {
    ring.resize((8_MiB).count());
    outbound = Outbound{ring};
    outbound.open(8_MiB);
    const auto room = [this] { return Bytes{outbound.room().size()}; };
    EXPECT_EQ(room(), 1_MiB);
    outbound.commit(1_MiB);
    ASSERT_EQ(send_all().size(), 16U);
    EXPECT_FALSE(outbound.is_roomy());

    for (std::uint64_t chunk = 8; chunk < 16; ++chunk) outbound.deliver(chunk);  // The first are held up.
    EXPECT_EQ(room(), 1_MiB);
    outbound.pass(500ms);
    EXPECT_EQ(room(), 1_MiB);
    outbound.pass(500ms);
    EXPECT_EQ(room(), 768_KiB);
    outbound.commit(768_KiB);
    outbound.pass(500ms);
    EXPECT_EQ(room(), 0_B);
}

TEST(SelftestHistogram, GivesPercentilesWithinItsPrecision) {
    selftest::Histogram histogram;
    EXPECT_EQ(histogram.percentile(0.5), 0ns);
    for (int time = 1; time <= 1000; ++time) histogram.add(time * 1us);
    EXPECT_NEAR(static_cast<double>(histogram.percentile(0.5).count()), 500e3, 2e3);
    EXPECT_NEAR(static_cast<double>(histogram.percentile(0.99).count()), 990e3, 4e3);
    histogram.add(Duration::max());
    EXPECT_GT(histogram.percentile(1), Duration::max() / 2);
}

}  // namespace
}  // namespace railyard::stream

// Whole nodes against the recorded messages of Lustre kernels.
#include <gmock/gmock.h>

#include "services/lst/lst.hpp"
#include "services/lst/message.hpp"
#include "tests/lustre/recorded_kernel.hpp"
#include "wire/ping_buffer.hpp"

namespace railyard::test {
namespace {

using Captured = RecordedKernel;

std::string only_peer_of(const Node& node) {
    const auto peers = node.status().peers;
    return peers.size() == 1 ? peers.front().address.to_string() : std::to_string(peers.size()) + " peers";
}

PeerId named(const char* nid) { return {Nid::parse(nid).value()}; }

TEST_F(Captured, AnLstSessionIsServedAsAKernelServesIt) {
    play("tcp-selftest.pcap", 1);
    Node node = start_node("tcp(lo:2)");
    const auto test_node = lst::TestNode::start(node).value();
    replay();
    EXPECT_EQ(node.status().counters.messages_dropped, 0U);
}

TEST_F(Captured, AKernelDiscoversTheNodeAndPingsItOnEachRail) {
    play("tcp-discover-one-net.pcap", 1);
    const Node node = start_node("tcp(lo:2,lo:12)");
    replay();
    EXPECT_EQ(only_peer_of(node), "198.18.0.1@tcp,198.18.1.1@tcp");
}

TEST_F(Captured, TheNodeDiscoversAKernelAndFollowsItsPushes) {
    play("tcp-discover.pcap", 2);
    Node node = start_node("tcp(lo:1),tcp1(lo:11)");
    const PingReply reply = meanwhile([&] { return node.discover(named("198.18.0.2@tcp"), 20s); }).value();
    EXPECT_EQ(reply.address.to_string(), "198.18.0.2@tcp,198.18.1.2@tcp1");
    EXPECT_EQ(reply.incarnation, Incarnation::any);
    ASSERT_FALSE(pushes.empty());
    EXPECT_EQ(wire::PingBuffer::decode(pushes.front().payload).value_or(wire::PingBuffer{}).address(),
              node.address());

    replay(41, 47);
    ping_buffer = read_messages("tcp-discover.pcap").at(8).payload;
    replay(75, 77);
    EXPECT_EQ(only_peer_of(node), "198.18.0.2@tcp");
    replay(79, 80);
    EXPECT_EQ(only_peer_of(node), "198.18.0.2@tcp,198.18.1.2@tcp1");
}

TEST_F(Captured, AKernelWithDiscoveryOffGetsNoPush) {
    play("tcp-discovery-off.pcap", 2);
    Node node = start_node("tcp(lo:1),tcp1(lo:11)");
    const PingReply reply = meanwhile([&] { return node.discover(named("198.18.0.2@tcp"), 20s); }).value();
    EXPECT_EQ(reply.address.nids.size(), 2U);
    replay(31, 33);
    EXPECT_THAT(pushes, testing::IsEmpty());
}

TEST_F(Captured, ANodeWithAnotherPidGivesAKernelNothingToFileUnderItsOwn) {
    play("tcp-discover-one-net.pcap", 2);
    Node node = start_node("tcp(lo:1,lo:11)", Pid{7001});
    EXPECT_TRUE(meanwhile([&] { return node.discover(named("198.18.0.2@tcp"), 20s); }));
    EXPECT_THAT(pushes, testing::IsEmpty());
    EXPECT_EQ(only_peer_of(node), "198.18.0.2@tcp");
}

TEST_F(Captured, AKernelWithDiscoveryOffIsAnsweredBetweenTheVeryNidsThatItUsed) {
    play("tcp-discovery-off.pcap", 2);
    shell("ip address add 198.18.1.9/24 dev lo label lo:19");
    Node node = start_node("tcp(lo:1),tcp1(lo:11,lo:19)");
    const auto test_node = lst::TestNode::start(node).value();
    const auto script = read_messages("tcp-selftest.pcap");
    LnetMessage request = *std::ranges::find(script, 27, &LnetMessage::frame);
    request.header.src = process("198.18.1.2@tcp1");
    request.header.dest = process("198.18.1.9@tcp1");
    for (int round = 0; round < 8; ++round) send(request);
    for (int round = 0; round < 8; ++round) {
        const ry_header reply = await([](const LnetMessage&) { return true; }).header;
        EXPECT_EQ(wire::from_abi(reply.src).to_string(), "198.18.1.9@tcp1");
        EXPECT_EQ(wire::from_abi(reply.dest).to_string(), "198.18.1.2@tcp1");
    }
}

TEST_F(Captured, ABigEndianKernelIsDiscovered) {
    play("tcp-discover-one-net.pcap", 2);
    auto word = ping_buffer.begin();
    for (const int size : {4, 4, 4, 4, /* three NIDs */ 8, 4, 4, 8, 4, 4, 8, 4, 4}) {
        std::reverse(word, word + size);
        word += size;
    }
    Node node = start_node("tcp(lo:1,lo:11)");
    EXPECT_TRUE(meanwhile([&] { return node.discover(named("198.18.0.2@tcp"), 20s); }));
    EXPECT_EQ(only_peer_of(node), "198.18.0.2@tcp,198.18.1.2@tcp");
}

TEST_F(Captured, AKernelIsToldFromARailyardNodeByItsAnswerToADebug) {
    play("tcp-selftest.pcap", 2);
    Node node = start_node("tcp(lo:1)");
    auto is_kernel =
        std::async(std::launch::async, [&] { return lst::is_kernel(node, named("198.18.0.2@tcp"), 20s); });
    const LnetMessage asked = await([](const LnetMessage&) { return true; });
    const auto script = read_messages("tcp-selftest.pcap");
    LnetMessage answer = *std::ranges::find(script, 38, &LnetMessage::frame);
    wire::field::MatchBits::set(answer.header, wire::load<std::uint64_t>(&asked.payload.at(24)));
    send(answer);
    EXPECT_TRUE(meanwhile([&] { return is_kernel.get(); }).value());
}

}  // namespace
}  // namespace railyard::test

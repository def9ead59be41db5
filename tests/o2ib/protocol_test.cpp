// The parts of o2ib that need no adapter.
#include <gtest/gtest.h>
#include <pthread.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <deque>
#include <fstream>
#include <iterator>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "plugins/o2ib/credits.hpp"
#include "plugins/o2ib/error_counters.hpp"
#include "plugins/o2ib/terms.hpp"
#include "tests/o2ib/tuned.hpp"
#include "wire/bytes.hpp"

namespace railyard::o2ib {
namespace {

using Octets = std::vector<std::uint8_t>;
using test::Tuned;

constexpr std::uint64_t nid_a = 0x00050000c6120001, nid_b = 0x00050000c6120002;

struct Capture {
    /// By the number of their first frame.
    std::map<int, Octets> messages;
    std::map<int, Octets> rejects;
};

/// RoCE v2: the opcode of a frame is at 42, and the attribute of a connection manager's packet at 78.
Capture read_capture(const std::string& name) {
    std::ifstream file{RAILYARD_SOURCE_DIR "/tests/captures/" + name, std::ios::binary};
    const Octets bytes{std::istreambuf_iterator<char>{file}, {}};
    constexpr std::uint8_t send_first = 0, send_last = 2, send_only = 4, datagram = 0x64;
    constexpr std::uint8_t request = 0x10, reject = 0x12, reply = 0x13;
    Capture capture;
    std::map<std::uint8_t, int> unfinished;  // By the last byte of the sender's address.
    int number = 0;
    for (std::size_t at = 24; at < bytes.size(); at += 16 + wire::load<std::uint32_t>(&bytes[at + 8])) {
        const std::uint8_t* frame = &bytes[at + 16];
        const std::uint8_t* end = frame + wire::load<std::uint32_t>(&bytes[at + 8]) - 4;
        const std::uint8_t opcode = frame[42];
        ++number;
        if (opcode == send_first || opcode == send_only) unfinished[frame[29]] = number;
        if (opcode <= send_last || opcode == send_only) {
            Octets& message = capture.messages[unfinished[frame[29]]];
            message.insert(message.end(), frame + 54, end - (frame[43] >> 4U & 3U));
        }
        if (opcode != datagram) continue;
        if (frame[79] == request) capture.messages[number].assign(frame + 262, frame + 262 + greeting_bytes);
        if (frame[79] == reply) capture.messages[number].assign(frame + 122, frame + 122 + greeting_bytes);
        if (frame[79] == reject) capture.rejects[number].assign(frame + 170, frame + 194);
    }
    return capture;
}

struct Decoded : Message {
    explicit Decoded(const Octets& bytes) : fault{decode(bytes, *this, room)} {}
    FragmentRoom room{};
    const char* fault;
};

TEST(O2ibCodec, RoundTripsEveryCapturedMessage) {
    std::map<Type, int> seen;
    for (const char* name : {"o2ib-ping.pcap", "o2ib-reject.pcap", "o2ib-selftest.pcap"}) {
        for (const auto& [frame, bytes] : read_capture(name).messages) {
            SCOPED_TRACE(name + (" #" + std::to_string(frame)));
            const Decoded message{bytes};
            ASSERT_STREQ(message.fault, nullptr);
            Octets again(message_bytes, 0xee);
            again.resize(encode(message, again.data()));
            ASSERT_EQ(again.size(), bytes.size());
            if (message.type == Type::immediate)
                std::copy(bytes.begin() + payload_offset, bytes.end(), again.begin() + payload_offset);
            EXPECT_EQ(again, bytes);
            ++seen[message.type];
        }
    }
    EXPECT_EQ(seen.size(), 9U) << "all types but PUT_NAK";
    EXPECT_GT(seen[Type::immediate], 20);
}

TEST(O2ibCodec, ReadsTheFieldsOfAKernelsTransfers) {
    const auto messages = read_capture("o2ib-selftest.pcap").messages;
    const Decoded get{messages.at(50)}, get_done{messages.at(62)};
    EXPECT_EQ(get.type, Type::get_request);
    ASSERT_EQ(get.fragments.size(), 1U);
    EXPECT_EQ(get.fragments[0].length, 8192U);
    EXPECT_EQ(get_done.cookie, get.cookie);
    EXPECT_EQ(get_done.status, 8192);

    const Decoded put{messages.at(70)}, ack{messages.at(75)}, done{messages.at(85)};
    EXPECT_EQ(put.header.payload_length, 8192U);
    EXPECT_EQ(ack.cookie, put.cookie);
    EXPECT_EQ(done.cookie, ack.sink_cookie);
    EXPECT_EQ(put.from, ack.to);
    EXPECT_EQ(put.from.nid + put.to.nid, nid_a + nid_b);
    EXPECT_FALSE(is_railyard(put.from.stamp));
    EXPECT_EQ(pid_of(put.from.stamp), RY_LUSTRE_PID);
    EXPECT_EQ(Decoded{messages.at(94)}.credits, 4);
}

TEST(O2ibCodec, AnswersACapturedRejectAsTheKernelDid) {
    const Capture capture = read_capture("o2ib-reject.pcap");
    const Reject reject = decode_reject(capture.rejects.at(2)).value_or(Reject{});
    EXPECT_TRUE(std::ranges::equal(encode(reject), capture.rejects.at(2)));

    Proposal proposal{Decoded{capture.messages.at(1)}.terms};
    EXPECT_EQ(proposal.terms, (Terms{16, 257}));
    EXPECT_EQ(learn_from(reject, proposal).retry, Retry::now);
    const Decoded second{capture.messages.at(3)};
    EXPECT_EQ(proposal.terms, second.terms);
    EXPECT_EQ(proposal.peer_stamp, second.to.stamp);
}

TEST(O2ibCodec, ReadsABigEndianSender) {
    const Octets little = read_capture("o2ib-selftest.pcap").messages.at(75);
    Octets big = little;
    const std::map<int, int> numbers{{0, 4},  {4, 2},  {8, 4},  {16, 8}, {24, 8}, {32, 8},
                                     {40, 8}, {64, 4}, {68, 4}, {72, 4}, {76, 8}};
    for (const auto& [at, size] : numbers) std::reverse(big.begin() + at, big.begin() + at + size);
    const Decoded message{big};
    ASSERT_STREQ(message.fault, nullptr);
    encode(message, big.data());
    EXPECT_EQ(big, little);
}

TEST(O2ibCodec, RefusesWhatIsDamaged) {
    const auto messages = read_capture("o2ib-selftest.pcap").messages;
    for (const auto& [frame, bytes] : messages) {
        for (std::size_t size = 0; size < bytes.size(); ++size) {
            Octets cut{bytes.data(), bytes.data() + size};
            ASSERT_NE(Decoded{cut}.fault, nullptr) << frame;
            if (size >= 12) wire::store(&cut[8], static_cast<std::uint32_t>(size));
            ASSERT_NE(Decoded{cut}.fault, nullptr) << frame << ", admitting to " << size << " bytes";
        }
    }
    // The magic, the version, the type, the checksum, the LNet type, and the count of fragments.
    for (const std::size_t at : {0U, 4U, 6U, 12U, 72U, 132U, 133U}) {
        Octets bytes = messages.at(50);
        bytes[at] ^= at == 6 ? 0x20 : 1;
        EXPECT_NE(Decoded{bytes}.fault, nullptr) << at;
    }
}

TEST(O2ibCodec, AcceptsAChecksumOfSignedOrUnsignedBytes) {
    for (const bool is_signed : {false, true}) {
        Octets bytes = read_capture("o2ib-selftest.pcap").messages.at(50);
        std::uint32_t sum = 0;
        for (const std::uint8_t byte : bytes)
            sum = std::rotl(sum, 1) + byte - (is_signed && byte > 127 ? 256 : 0);
        wire::store(&bytes[12], sum);
        EXPECT_STREQ(Decoded{bytes}.fault, nullptr);
    }
}

TEST(O2ibSettings, AreClampedAsInTheKernelAndSaySo) {
    const Tuned tuned{{{"peer_credits", 16},
                       {"peer_credits_hiw", 31},
                       {"concurrent_sends", 63},
                       {"credits", 2560},
                       {"map_on_demand", 256}}};
    const Settings settings{tuned.data()};
    EXPECT_EQ(settings.peer_credits, 16U);
    EXPECT_EQ(settings.peer_credits_hiw, 15U);
    EXPECT_EQ(settings.concurrent_sends, 32U);
    EXPECT_STREQ(tuned["peer_credits"].note, nullptr);
    EXPECT_STREQ(tuned["concurrent_sends"].note, "cut to twice `peer_credits`");
    EXPECT_STREQ(tuned["map_on_demand"].note, "has no effect in user space");
    EXPECT_EQ(high_water(15, 16, 8), 7U);

    EXPECT_EQ(Settings{Tuned{{}}.data()}.peer_credits_hiw, 4U);
    EXPECT_EQ((Tuned{{{"peer_credits", 1}}}["peer_credits"].number), 8);
    EXPECT_EQ((Tuned{{{"peer_credits", 999}}}["concurrent_sends"].number), 255);
    EXPECT_EQ((Tuned{{{"credits", 1}}}["peer_credits"].number), 2);
    EXPECT_STREQ((Tuned{{{"ib_mtu", 1024}}}["ib_mtu"].note), "has no effect in user space");
}

TEST(O2ibTerms, FitTheAdapter) {
    const Settings settings{
        Tuned{{{"peer_credits", 128}, {"rdma_reads", 64}, {"shared_receives", 4096}}}.data()};
    const Shape large = fit(settings, {32768, 1 << 22, 30, 16, 32767}).value_or(Shape{});
    EXPECT_EQ(large.terms, (Terms{128, 257}));
    EXPECT_EQ(large.reads, 16U);
    EXPECT_EQ(large.shared_receives, 4096U);

    const Shape small = fit(settings, {128, 4096, 4, 0, 0}).value_or(Shape{});
    EXPECT_EQ(small.terms, (Terms{63, 31}));
    EXPECT_EQ(small.send_queue, 128U);
    EXPECT_EQ(small.reads + small.shared_receives, 0U);
    EXPECT_FALSE(fit(settings, {64, 4096, 4, 0, 0}));
}

TEST(O2ibTerms, EveryRejectHasItsAnswer) {
    const auto retry_after = [](Reason reason, Terms terms = {8, 257},
                                std::uint16_t version = protocol_version) {
        Proposal proposal{{8, 257}};
        return learn_from({reason, Stamp{5}, terms, version}, proposal).retry;
    };
    EXPECT_EQ(retry_after(Reason::race), Retry::soon);
    EXPECT_EQ(retry_after(Reason::early), Retry::soon);
    EXPECT_EQ(retry_after(Reason::stale), Retry::now);
    EXPECT_EQ(retry_after(Reason::fragments, {8, 32}), Retry::now);
    EXPECT_EQ(retry_after(Reason::depth, {2, 257}), Retry::now);
    EXPECT_EQ(retry_after(Reason::depth, {1, 257}), Retry::never);
    EXPECT_EQ(retry_after(Reason::stale, {8, 257}, 0x11), Retry::never);
    for (const int reason : {2, 3, 4, 6, 7, 8, 200})
        EXPECT_EQ(retry_after(static_cast<Reason>(reason)), Retry::never);
}

TEST(O2ibTerms, CallersAreRejectedBeyond256QueuePairsAPeerAnd32768InAll) {
    const End self{nid_a, make_stamp(RY_LUSTRE_PID, 1)};
    std::size_t in_all = 0;
    // How many calls of a new peer are taken before one is rejected.
    const auto calls_taken = [&](std::uint32_t pid) {
        const Message call{Type::connect, 0, {nid_b, make_stamp(pid, 1)}, {nid_a}, {8, 257}};
        std::size_t taken = 0;
        for (; taken < 1000 && !objection_to(call, self, {in_all, taken}); ++taken) ++in_all;
        EXPECT_EQ(objection_to(call, self, {in_all, taken}), Reason::no_resources);
        return taken;
    };
    for (std::uint32_t pid = 1; pid <= 128; ++pid) ASSERT_EQ(calls_taken(pid), 256U) << pid;
    EXPECT_EQ(calls_taken(129), 0U);
    in_all -= 3;
    EXPECT_EQ(calls_taken(130), 3U);

    // A caller that knew an earlier life of this node is still told so.
    const Message stale{Type::connect, 0, {nid_b}, {nid_a, make_stamp(RY_LUSTRE_PID, 0)}, {8, 257}};
    EXPECT_EQ(objection_to(stale, self, {in_all, 0}), Reason::stale);
}

/// Only a Failure is caught before the plugin's ABI.
TEST(O2ibErrorCounters, AThreadThatCannotStartIsAFailureAndLeavesSignalsAlone) {
    pthread_attr_t usual;
    pthread_attr_t impossible;
    ASSERT_EQ(pthread_getattr_default_np(&usual), 0);
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60U);
    ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
    EXPECT_THROW(ErrorCounters("", 1), Failure);
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&impossible);
    pthread_attr_destroy(&usual);

    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    EXPECT_EQ(sigismember(&blocked, SIGTERM), 0);
}

/// A sender with data, and a receiver that has nothing to say and parks some requests for good.
bool delivers_everything(unsigned depth, unsigned mark, unsigned parked, std::mt19937& random) {
    Credits sender{depth, mark}, receiver{depth, mark};
    std::deque<unsigned> noops;
    unsigned unsent = 3 * depth, in_flight = 0;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (; unsent > 0 && sender.can_spend(false, false); --unsent, ++in_flight) sender.spend(false);
        for (auto count = 1 + random() % depth; count > 0 && in_flight > 0; --count, --in_flight) {
            if (!receiver.charge()) return false;
            parked > 0 ? (--parked, receiver.park()) : receiver.release();
            if (receiver.is_due()) noops.push_back(receiver.repay());
            has_moved = true;
        }
        for (; !noops.empty(); noops.pop_front()) {
            if (!sender.regain(noops.front())) return false;
        }
    }
    return unsent == 0 && sender.can_spend(true, false);
}

TEST(O2ibCredits, NeverDeadlockAndKeepOneForPriority) {
    std::mt19937 random{1};
    for (const unsigned peer_credits : {2U, 3U, 8U, 9U, 16U, 128U, 255U}) {
        for (const unsigned mark : {peer_credits / 2, peer_credits - 1}) {
            for (unsigned depth = 2; depth <= peer_credits; ++depth) {
                for (const unsigned parked : {0U, (depth - 2) / 2, depth - 2}) {
                    ASSERT_TRUE(
                        delivers_everything(depth, high_water(mark, peer_credits, depth), parked, random))
                        << peer_credits << " credits, mark " << mark << ", depth " << depth << ", parked "
                        << parked;
                }
            }
        }
    }
}

}  // namespace
}  // namespace railyard::o2ib

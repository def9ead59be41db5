// The meaning of the Portals calls that the driver makes; then what only the software provider has.
#include <gtest/gtest.h>

#include <numeric>
#include <optional>

#include "tests/ptl4/port.hpp"
#include "tests/support/network.hpp"

#ifdef PTL_SOFT
#include <netinet/in.h>
#include <portals4_soft.h>

#include "softportals/transport.hpp"
#endif

namespace railyard::test {
namespace {

#ifdef PTL_SOFT
constexpr ptl_interface_t second_adapter = 0;
#else
constexpr ptl_interface_t second_adapter = 1;  // The standard gives a process one interface on each.
#endif

/// Before any thread has started.
[[maybe_unused]] const bool is_private = (enter_private_network(), true);

constexpr ptl_pt_index_t portal = 3;

struct Portals : testing::Test {
    void TearDown() override { a.settle(b); }
    void unlink(ptl_handle_me_t me) const {
        a.settle(b);
        must(PtlMEUnlink(me));
    }

    /// Gives the ACK.
    ptl_event_t put(std::string text, ptl_match_bits_t bits = 0, ptl_size_t offset = 0) {
        const ptl_handle_md_t md = a.bind(text.data(), text.size());
        must(PtlPut(md, 0, text.size(), PTL_ACK_REQ, b.id, portal, bits, offset, this, 77));
        const ptl_event_t first = a.next(&b), second = a.next(&b);
        must(PtlMDRelease(md));
        EXPECT_EQ((first.type == PTL_EVENT_ACK ? second : first).type, PTL_EVENT_SEND);
        return first.type == PTL_EVENT_ACK ? first : second;
    }
    ptl_event_t get(std::string& into, ptl_size_t offset = 0) {
        must(PtlGet(a.bind(into.data(), into.size()), 0, into.size(), b.id, portal, 0, offset, this));
        return a.next(&b);
    }
    [[nodiscard]] ptl_me_t entry(unsigned options) {
        return Port::entry(memory.data(), memory.size(), options);
    }

    std::string memory = "..........";
    Port a{0};
    Port b{second_adapter};
};

TEST_F(Portals, APutLandsAtItsOffsetAndBothEndsHearOfIt) {
    b.open(portal);
    ptl_me_t terms = entry(PTL_ME_OP_PUT);
    terms.options &= ~static_cast<unsigned>(PTL_ME_EVENT_LINK_DISABLE);
    b.append(portal, terms);
    EXPECT_EQ(b.next(&a).type, PTL_EVENT_LINK);

    const ptl_event_t ack = put("abc", 0, 2), arrival = b.next(&a);
    EXPECT_EQ(memory, "..abc.....");
    EXPECT_EQ(std::tuple(ack.ni_fail_type, ack.mlength, ack.user_ptr), std::tuple(PTL_NI_OK, 3, this));
    EXPECT_EQ(std::tuple(arrival.type, arrival.mlength, arrival.hdr_data, arrival.start, arrival.user_ptr),
              std::tuple(PTL_EVENT_PUT, 3, 77, &memory[2], &b));
    EXPECT_EQ(std::pair(arrival.initiator.phys.nid, arrival.initiator.phys.pid),
              std::pair(a.id.phys.nid, a.id.phys.pid));
}

TEST_F(Portals, WhatIsTooLongIsCutUnlessTheEntryForbidsThat) {
    b.open(portal);
    const ptl_handle_me_t strict = b.append(portal, entry(PTL_ME_OP_PUT | PTL_ME_NO_TRUNCATE));
    EXPECT_EQ(put("abcd", 0, 8).ni_fail_type, PTL_NI_DROPPED);
    unlink(strict);

    b.append(portal, entry(PTL_ME_OP_PUT | PTL_ME_OP_GET));
    EXPECT_EQ(put(std::string(100'000, 'x'), 0, 8).mlength, 2U);
    EXPECT_EQ(b.next(&a).rlength, 100'000U);
    std::string got = "-----";
    EXPECT_EQ(get(got, 7).mlength, 3U);
    EXPECT_EQ(got, ".xx--");
    EXPECT_EQ(b.next(&a).type, PTL_EVENT_GET);
}

TEST_F(Portals, AnEntryAdmitsOnlyItsBitsItsInitiatorAndItsOperation) {
    b.open(portal);
    ptl_me_t terms = entry(PTL_ME_OP_PUT);
    terms.match_bits = 0x10;
    terms.ignore_bits = 0x0f;
    const ptl_handle_me_t by_bits = b.append(portal, terms);
    terms = entry(PTL_ME_OP_PUT);
    terms.match_bits = 0x20;
    terms.match_id = b.id;
    b.append(portal, terms);
    b.append(portal, entry(PTL_ME_OP_GET));

    EXPECT_EQ(put("a", 0x1f).ni_fail_type, PTL_NI_OK);
    EXPECT_EQ(put("b", 0x30).ni_fail_type, PTL_NI_DROPPED);
    EXPECT_EQ(put("c", 0x20).ni_fail_type, PTL_NI_DROPPED);
    EXPECT_EQ(put("d", 0).ni_fail_type, PTL_NI_OP_VIOLATION);
    unlink(by_bits);
    EXPECT_EQ(put("e", 0x10).ni_fail_type, PTL_NI_DROPPED);
    EXPECT_EQ(memory, "a.........");
}

TEST_F(Portals, AManagedEntryFillsUpAndThenFlowControlClosesThePortal) {
    b.open(portal, PTL_PT_FLOWCTRL);
    ptl_me_t terms = entry(PTL_ME_OP_PUT | PTL_ME_MANAGE_LOCAL | PTL_ME_NO_TRUNCATE);
    terms.min_free = 4;
    b.append(portal, terms);
    for (const char* text : {"abc", "def", "gh"}) EXPECT_EQ(put(text, 0, 5).ni_fail_type, PTL_NI_OK);
    EXPECT_EQ(put("i").ni_fail_type, PTL_NI_PT_DISABLED);
    EXPECT_EQ(memory, "abcdefgh..");
    for (const auto kind :
         {PTL_EVENT_PUT, PTL_EVENT_PUT, PTL_EVENT_PUT, PTL_EVENT_AUTO_UNLINK, PTL_EVENT_PT_DISABLED}) {
        EXPECT_EQ(b.next(&a).type, kind);
    }
    b.append(portal, terms);
    EXPECT_EQ(put("j").ni_fail_type, PTL_NI_PT_DISABLED);
    must(PtlPTEnable(b.ni, portal));
    EXPECT_EQ(put("k").ni_fail_type, PTL_NI_OK);
    EXPECT_EQ(b.next(&a).start, memory.data());
}

TEST_F(Portals, AnEntryForOneUseUnlinksItself) {
    b.open(portal);
    b.append(portal, entry(PTL_ME_OP_PUT | PTL_ME_USE_ONCE));
    EXPECT_EQ(put("a").ni_fail_type, PTL_NI_OK);
    EXPECT_EQ(put("b").ni_fail_type, PTL_NI_DROPPED);
    EXPECT_EQ(b.next(&a).type, PTL_EVENT_PUT);
    EXPECT_EQ(b.next(&a).type, PTL_EVENT_AUTO_UNLINK);
}

TEST_F(Portals, ScatteredMemoryIsOneRangeAtBothEnds) {
    constexpr std::size_t count = 200;
    std::vector<int> source(count * 1000), sink(source.size() * 2), expected = sink;
    std::iota(source.begin(), source.end(), 1);
    std::vector<ptl_iovec_t> from, to;
    for (std::size_t piece = 0; piece < count; ++piece) {
        from.push_back({&source[(count - 1 - piece) * 1000], 4000});
        to.push_back({&sink[piece * 2000], 4000});
        std::copy_n(&source[(count - 1 - piece) * 1000], 1000, &expected[piece * 2000]);
    }
    b.open(portal);
    b.append(portal, Port::entry(from.data(), count, PTL_ME_OP_GET | PTL_IOVEC));
    must(PtlGet(a.bind(to.data(), count, PTL_IOVEC), 0, count * 4000, b.id, portal, 0, 0, nullptr));
    EXPECT_EQ(a.next(&b).mlength, count * 4000);
    EXPECT_TRUE(sink == expected);
}

TEST_F(Portals, AFullQueueClosesAPortalWithFlowControlAndOtherwiseLosesEvents) {
    for (const unsigned options : {0U, static_cast<unsigned>(PTL_PT_FLOWCTRL)}) {
        const ptl_handle_eq_t small = b.make_queue(4);
        ptl_pt_index_t index = 0;
        must(PtlPTAlloc(b.ni, options, small, portal, &index));
        const ptl_handle_me_t me = b.append(portal, entry(PTL_ME_OP_PUT));
        int taken = 0, told = 0, losses = 0;
        for (int count = 0; count < 40; ++count) taken += put("a").ni_fail_type == PTL_NI_OK ? 1 : 0;
        ptl_event_t event{};
        for (int result = 0; (result = PtlEQGet(small, &event)) != PTL_EQ_EMPTY;) {
            losses += result == PTL_EQ_DROPPED ? 1 : 0;
            told += event.type == PTL_EVENT_PUT ? 1 : 0;
        }
        EXPECT_LT(told, 40);
        EXPECT_EQ(std::pair(taken, losses), options == 0 ? std::pair(40, 1) : std::pair(told, 0));
        unlink(me);
        must(PtlPTFree(b.ni, portal));
    }
}

#ifdef PTL_SOFT

struct SoftPortals : Portals {
    static void take_progress(const Port& port) {
        int descriptor = -1;
        must(PtlSoftTakeProgress(port.ni, port.eq, &descriptor));
    }

    /// More than TCP's buffers hold.
    static constexpr std::size_t large = 32U << 20U;
};

TEST_F(SoftPortals, ADetachedSourceIsSentAsItWasAndADetachedSinkIsLeftAlone) {
    take_progress(a);
    take_progress(b);
    b.open(portal);
    std::string source(large, 's'), sink(large, '.');
    const ptl_handle_me_t me = b.append(portal, Port::entry(sink.data(), large, PTL_ME_OP_PUT));
    const ptl_handle_md_t md = a.bind(source.data(), large);
    const auto put_all = [&] { return PtlPut(md, 0, large, PTL_ACK_REQ, b.id, portal, 0, 0, nullptr, 0); };
    must(put_all());
    EXPECT_EQ(PtlMDRelease(md), PTL_IN_USE);
    must(PtlSoftMDDetach(md));
    source.assign(large, 'x');
    EXPECT_EQ(put_all(), PTL_ARG_INVALID);

    for (int turn = 0; turn < 1'000'000 && sink[large / 2] == '.'; ++turn) {
        PtlSoftProgress(a.ni);
        PtlSoftProgress(b.ni);
    }
    EXPECT_EQ(sink[large / 2], 's');
    EXPECT_EQ(PtlMEUnlink(me), PTL_IN_USE);
    must(PtlSoftMEDetach(me));
    const std::string when_detached = sink;
    EXPECT_EQ(b.next(&a).mlength, large);
    EXPECT_TRUE(sink == when_detached && sink.back() == '.');
    EXPECT_EQ(PtlMEUnlink(me), PTL_OK);
    EXPECT_EQ(PtlMEUnlink(me), PTL_ARG_INVALID);
}

TEST_F(SoftPortals, AnAbortEndsAPutWithNoHelpFromThePeer) {
    take_progress(b);
    std::string source(large, 's');
    const ptl_handle_md_t md = a.bind(source.data(), large);
    must(PtlPut(md, 0, large, PTL_ACK_REQ, b.id, portal, 0, 0, nullptr, 0));
    must(PtlSoftAbort(a.ni, b.id));
    const ptl_event_t event = a.next();
    EXPECT_EQ(std::pair(event.type, event.ni_fail_type), std::pair(PTL_EVENT_SEND, PTL_NI_UNDELIVERABLE));
    EXPECT_EQ(PtlMDRelease(md), PTL_OK);
}

TEST_F(SoftPortals, AnAbsentPeerIsLostWithItsCauseBeforeTheOperationFails) {
    take_progress(a);
    const ptl_process_t nobody{{a.id.phys.nid, 5}};
    must(PtlGet(a.bind(memory.data(), 1), 0, 1, nobody, portal, 0, 0, nullptr));
    const ptl_event_t loss = a.next(), reply = a.next();
    EXPECT_EQ(std::tuple(loss.type, loss.initiator.phys.pid, loss.hdr_data),
              std::tuple(PTL_SOFT_EVENT_LOST, 5, ECONNREFUSED));
    EXPECT_EQ(std::pair(reply.type, reply.ni_fail_type), std::pair(PTL_EVENT_REPLY, PTL_NI_UNDELIVERABLE));
}

TEST_F(SoftPortals, AbortsWithNoProgressBetweenThemUseNothingUp) {
    take_progress(a);
    b.open(portal);
    b.append(portal, entry(PTL_ME_OP_PUT));
    const ptl_process_t nobody{{a.id.phys.nid, 5}};
    const ptl_handle_md_t md = a.bind(memory.data(), 1);
    for (int count = 0; count < 8200; ++count) {
        must(PtlGet(md, 0, 1, nobody, portal, 0, 0, nullptr));
        must(PtlSoftAbort(a.ni, nobody));
        for (ptl_event_t event; PtlEQGet(a.eq, &event) != PTL_EQ_EMPTY;) continue;
    }
    EXPECT_EQ(put("a").ni_fail_type, PTL_NI_OK);
}

TEST_F(SoftPortals, BadArgumentsAreRefused) {
    ptl_handle_ni_t ni{};
    constexpr unsigned options = PTL_NI_MATCHING | PTL_NI_PHYSICAL;
    EXPECT_EQ(PtlNIInit(0, options, b.id.phys.pid, nullptr, nullptr, &ni), PTL_PID_IN_USE);
    EXPECT_EQ(PtlNIInit(1, options, PTL_PID_ANY, nullptr, nullptr, &ni), PTL_ARG_INVALID);
    const ptl_handle_md_t md = a.bind(memory.data(), memory.size());
    EXPECT_EQ(PtlGet(md, 5, 6, b.id, portal, 0, 0, nullptr), PTL_ARG_INVALID);
    EXPECT_EQ(PtlGet(md, ~ptl_size_t{0}, 2, b.id, portal, 0, 0, nullptr), PTL_ARG_INVALID);
    EXPECT_EQ(PtlMEUnlink(md), PTL_ARG_INVALID);
}

TEST_F(SoftPortals, ACallerThatBreaksTheFramingOrStallsInASharedEntryIsCutOff) {
    using softportals::Frame;
    b.open(portal);
    b.append(portal, entry(PTL_ME_OP_PUT | PTL_ME_MANAGE_LOCAL));
    const Frame greeting{Frame::Kind::greeting, 0, 0, 0, 5, Frame::magic, softportals::number_of(b.id)};
    Frame for_another = greeting;
    ++for_another.data;
    for (const auto& frames :
         {std::vector{Frame{}},
          {for_another},
          {greeting, Frame{.kind = Frame::Kind::ack}},
          {greeting, Frame{.kind = Frame::Kind::put, .index = portal, .length = ~0ULL}},
          {greeting, Frame{.kind = Frame::Kind::put, .index = portal, .length = 60'000}}}) {
        const platform::Descriptor socket{::socket(AF_INET, SOCK_STREAM, 0)};
        const sockaddr_in to{AF_INET, htons(softportals::port_of(b.id.phys.pid)), {htonl(b.id.phys.nid)}, {}};
        ASSERT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to), 0);
        for (const Frame& frame : frames)
            ::send(socket.get(), frame.encode().data(), Frame::size, MSG_NOSIGNAL);
        char answer = 0;
        EXPECT_LE(::recv(socket.get(), &answer, 1, 0), 0);
    }
    EXPECT_EQ(put("a").ni_fail_type, PTL_NI_OK);
}

#endif

}  // namespace
}  // namespace railyard::test

// LNet's model as the API shows it: matching, buffers, credits, and the ways in which work ends.
#include "tests/engine/scenario.hpp"

namespace railyard::sim {
namespace {

class Pair : public testing::Test {
public:
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
};

/// What holds between two Railyard nodes, over RDMA, with a plain peer and within one node alike.
enum class Way : std::uint8_t { tcp, rdma, plain, plain_rdma, to_itself };

class AnyWay : public testing::TestWithParam<Way> {
public:
    static HostSpec spec() {
        const Way way = GetParam();
        return {.config = {.extensions = way != Way::plain && way != Way::plain_rdma},
                .driver = {.rdma = way == Way::rdma || way == Way::plain_rdma}};
    }

    Scenario sim;
    Host& a = sim.add_host(spec());
    Host& b = GetParam() == Way::to_itself ? a : sim.add_host(spec());
};

std::string name_of_way(const testing::TestParamInfo<Way>& way) {
    return std::array{"Tcp", "Rdma", "Plain", "PlainRdma", "ToItself"}[way.index];
}

INSTANTIATE_TEST_SUITE_P(Model, AnyWay,
                         testing::Values(Way::tcp, Way::rdma, Way::plain, Way::plain_rdma, Way::to_itself),
                         name_of_way);

TEST_P(AnyWay, MessagesOfEverySizeArriveWhole) {
    for (const Bytes size : {0_B, 1_B, 3976_B, 3977_B, 256_KiB, 1_MiB}) {
        const Operation& put = Scenario::send(a, b, size);
        const Operation& get = Scenario::fetch(a, b, size);
        sim.settle();
        EXPECT_EQ(put.ending(), "done") << size.count();
        EXPECT_EQ(get.ending(), "done") << size.count();
        EXPECT_EQ(put.final_event.length, size);
        EXPECT_EQ(get.final_event.length, size);
    }
}

TEST_P(AnyWay, TheFirstBufferThatMatchesIsUsed) {
    const Posted& first = b.post();
    const Posted& second = b.post();
    const Posted& pushy = b.post({.at_front = true});

    for (const Posted* next : {&pushy, &first, &second}) {
        const Operation& put = a.put(b);
        sim.settle();
        ASSERT_EQ(next->events.size(), 1U);
        EXPECT_EQ(next->events[0].header_data, put.id);
    }
}

TEST_P(AnyWay, WildcardAndExactBuffersShareOneOrder) {
    const Posted& exact = b.post({.match_bits = 7});
    const Posted& wildcard = b.post({.ignore_bits = 0xff});
    const Posted& later_exact = b.post({.match_bits = 7});
    const Posted& pushy_wildcard = b.post({.ignore_bits = 0xff, .at_front = true});

    for (const Posted* next : {&pushy_wildcard, &exact, &wildcard, &later_exact}) {
        sim.await(a.put(b, {.match_bits = 7}));
        EXPECT_EQ(next->events.size(), 1U) << next->id;
    }
}

TEST_P(AnyWay, BuffersForOtherBitsPortalsOrOperationsArePassedOver) {
    b.post({.match_bits = 0x1300, .ignore_bits = 0xff});
    b.post({.portal = Portal{2}, .match_bits = 0x1234});
    b.post({.match_bits = 0x1234, .access = Access::get});
    const Posted& right = b.post({.match_bits = 0x12ff, .ignore_bits = 0xff, .access = Access::put});

    sim.await(a.put(b, {.match_bits = 0x1234}));

    ASSERT_EQ(right.events.size(), 1U);
    EXPECT_EQ(right.events[0].match_bits, 0x1234U);
}

TEST_P(AnyWay, TheBufferOrTheInitiatorChoosesTheOffset) {
    const Posted& appended = b.post({.match_bits = 1, .uses = 2});
    const Posted& window = b.post({.match_bits = 2, .placement = Placement::at_its_offset, .uses = 2});

    for (const std::uint64_t match_bits : {1U, 2U}) {
        sim.await(a.put(b, {.size = 100_B, .match_bits = match_bits, .offset = 3000_B}));
        sim.await(a.get(b, {.size = 50_B, .match_bits = match_bits, .offset = 7_B}));
    }
    sim.settle();

    EXPECT_EQ(appended.events.at(0).offset, 0_B);
    EXPECT_EQ(appended.events.at(1).offset, 100_B);
    EXPECT_EQ(window.events.at(0).offset, 3000_B);
    EXPECT_EQ(window.events.at(1).offset, 7_B);
}

TEST_P(AnyWay, TruncationShortensWhatDoesNotFit) {
    b.post({.size = 5000_B, .truncate = true});
    b.post({.size = 6000_B, .truncate = true});

    const Event& put = sim.await(a.put(b, {.size = 64_KiB}));
    const Event& get = sim.await(a.get(b, {.size = 64_KiB}));

    EXPECT_TRUE(put.ok() && get.ok());
    EXPECT_EQ(put.length, 5000_B);
    EXPECT_EQ(get.length, 6000_B);
}

TEST_P(AnyWay, ARequestBufferTakesMessagesUntilTheLargestWouldNotFit) {
    const Posted& requests = b.post({.size = 10_KiB, .uses = Post::unlimited, .max_size = 4_KiB});
    const Posted& next = b.post({.size = 10_KiB, .uses = Post::unlimited, .max_size = 4_KiB});

    for (int i = 0; i < 4; ++i) a.put(b, {.size = 3_KiB, .is_sure = true});
    sim.settle();

    EXPECT_EQ(requests.events.size(), 3U);
    EXPECT_EQ(requests.ending(), "done");
    EXPECT_EQ(next.events.size(), 1U);
    EXPECT_EQ(next.ending(), "pending");
}

TEST_P(AnyWay, APutToALazyPortalWaitsForItsBuffer) {
    b.node().set_lazy(Portal{1}).value();
    const Operation& small = a.put(b, {.size = 8_B, .match_bits = 1});
    const Operation& large = a.put(b, {.size = 1_MiB, .match_bits = 2});
    sim.run_for(2s);
    EXPECT_FALSE(small.has_ended || large.has_ended);

    b.post({.size = 8_B, .match_bits = 1});
    b.post({.size = 1_MiB, .match_bits = 2});
    sim.run_for(20ms);

    EXPECT_EQ(small.ending(), "done");
    EXPECT_EQ(large.ending(), "done");
}

TEST_P(AnyWay, ScatterGatherListsNeedNotLineUp) {
    b.post({.size = 1_MiB, .shape = {.segments = 7}});
    b.post({.size = 1_MiB, .shape = {.segments = 256}});

    EXPECT_TRUE(sim.await(a.put(b, {.size = 1_MiB, .shape = {.segments = 255}})).ok());
    EXPECT_TRUE(sim.await(a.get(b, {.size = 1_MiB, .shape = {.segments = 3}})).ok());
}

TEST_P(AnyWay, ARegionStaysRegisteredUntilItsLastUserHasEnded) {
    const Shape in_a_region{.segments = 3, .registered = true};
    b.post({.size = 300_KiB, .shape = in_a_region});

    const Operation& put = a.put(b, {.size = 300_KiB, .shape = in_a_region});  // Its Region is gone already.
    EXPECT_GT(a.driver().holdings(), 0U);
    sim.settle();

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(a.driver().holdings() + b.driver().holdings(), 0U);
}

TEST_F(Pair, MessagesAboveTheMtuAreSlicedAndGiveOneEventAtEachEnd) {
    const Posted& sink = b.post({.size = 6_MiB, .access = Access::put, .shape = {.segments = 5}});
    const Posted& source = b.post({.size = 3_MiB, .access = Access::get, .truncate = true});

    const Operation& put = a.put(b, {.size = 5_MiB + 1_B, .shape = {.segments = 200}});
    const Operation& get = a.get(b, {.size = 4_MiB});
    sim.settle();

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(get.final_event.length, 3_MiB);
    EXPECT_EQ(sink.events.size(), 1U);
    EXPECT_EQ(source.events.size(), 1U);
    EXPECT_GT(a.statistics().sent(Kind::slice), 5U);
}

TEST_F(Pair, ARefusalSaysWhyAndLeavesTheBufferAsItWas) {
    const Posted& small = b.post({.size = 1_KiB, .placement = Placement::at_its_offset});
    const Posted& large_enough = b.post({.size = 4_MiB});

    const Operation& unmatched = a.get(b, {.match_bits = 404});
    const Operation& too_long = a.put(b, {.size = 1_KiB + 1_B});
    const Operation& far_too_long = a.put(b, {.size = 4_MiB});
    const Operation& beyond_the_end = a.get(b, {.size = 1_B, .offset = 1_KiB});
    const Operation& far_beyond = a.put(b, {.size = 2_B, .offset = Bytes{~0ULL - 2}});
    sim.settle();

    EXPECT_EQ(unmatched.ending(), not_carried_out(Errc::no_match));
    for (const Operation* misfit : {&too_long, &far_too_long, &beyond_the_end, &far_beyond}) {
        EXPECT_EQ(misfit->ending(), not_carried_out(Errc::too_big)) << misfit->id;
    }
    EXPECT_TRUE(small.events.empty() && large_enough.events.empty());
}

TEST_F(Pair, ABufferIsUnlinkedAfterItsLastUse) {
    const Posted& posted = b.post({.size = 64_KiB, .uses = 2});

    sim.await(a.put(b));
    EXPECT_EQ(posted.ending(), "pending");
    sim.await(a.get(b));

    EXPECT_EQ(sim.await(a.put(b)).error, Errc::no_match);
    EXPECT_TRUE(sim.await(posted).ok());
}

TEST_F(Pair, ASourceFilterTakesAnyNidOfThePeerAndNoOther) {
    Host& c = sim.add_host();
    b.post({.match_bits = 0, .from = a.id(0)});
    b.post({.match_bits = 1, .from = a.id(1)});

    for (const std::uint64_t match_bits : {0U, 1U}) {
        EXPECT_EQ(sim.await(c.put(b, {.match_bits = match_bits})).error, Errc::no_match);
        EXPECT_TRUE(sim.await(a.put(b, {.match_bits = match_bits})).ok());
    }
}

TEST_F(Pair, AParkedPutBlocksNothingAndTimesOutAsNotCarriedOut) {
    b.node().set_lazy(Portal{1}).value();

    const Operation& parked = a.put(b, {.size = 100_KiB, .timeout = 2500ms});
    const Operation& get = a.get(b);
    const Operation& other = Scenario::send(a, b, 100_KiB);
    sim.settle();

    EXPECT_EQ(parked.ending(), not_carried_out(Errc::timed_out));
    EXPECT_EQ(get.ending(), not_carried_out(Errc::no_match));
    EXPECT_LT(in_ms(other.duration()), 10);
}

TEST_F(Pair, ParkedPutsFailOnceThePortalIsEagerAgain) {
    b.node().set_lazy(Portal{1}).value();
    const Operation& parked = a.put(b);
    sim.run_for(100ms);

    b.node().set_lazy(Portal{1}, false).value();

    EXPECT_EQ(sim.await(parked).error, Errc::no_match);
}

TEST_F(Pair, TheLoNetAndOwnNidsReachTheNodeItselfWithoutARail) {
    const Posted& inbox = a.post({.size = 9_MiB, .uses = 3});

    for (const PeerId& self : {PeerId{Nid::loopback()}, a.id(0), a.id(1)}) {
        EXPECT_TRUE(sim.await(a.put(a, {.size = 3_MiB, .peer = self})).ok());
    }

    EXPECT_EQ(inbox.events.size(), 3U);
    EXPECT_EQ(a.statistics().sent(), 0U);
}

TEST_F(Pair, APeerOnNoNetOfThisNodeHasNoRoute) {
    const Operation& put = a.put(b, {.peer = PeerId{Nid::parse("198.18.0.2@tcp7").value()}});
    sim.run_for(1ms);

    EXPECT_EQ(put.ending(), not_carried_out(Errc::no_route));
}

TEST_F(Pair, ADeadlineSaysWhetherTheMessageMayHaveLeft) {
    Host& stranger = sim.add_host();
    sim.acquaint(a, b);
    b.freeze();
    stranger.freeze();

    const Operation& sent = a.put(b, {.size = 1_MiB, .timeout = 300ms});
    const Operation& unsent = a.put(stranger, {.timeout = 300ms});
    sim.settle();

    EXPECT_EQ(sent.ending(), unknown(Errc::timed_out));
    EXPECT_EQ(unsent.ending(), not_carried_out(Errc::timed_out));
    EXPECT_NEAR(in_ms(sent.duration()), 299, 1);
}

TEST_F(Pair, CancellingNeedsNoHelpFromThePeerWhichFindsOutLater) {
    const Posted& sink = b.post({.size = 8_MiB});
    Operation& put = a.put(b, {.size = 8_MiB});
    sim.run_until([&] { return b.statistics().placed > 1_MiB; });
    b.freeze();

    a.cancel(put);
    sim.run_for(1ms);
    EXPECT_EQ(put.ending(), unknown(Errc::cancelled));

    a.cancel(put);  // Harmless.
    b.thaw();
    sim.await(sink);
    EXPECT_EQ(sink.events.at(0).error, Errc::abandoned);
}

TEST_F(Pair, CancellingABufferInMidTransferTellsBothEnds) {
    for (const Bytes size : {200_KiB, 8_MiB}) {
        Posted& sink = b.post({.size = size});
        const Operation& put = a.put(b, {.size = size});
        sim.run_until_half_received(a, b);

        b.cancel(sink);
        sim.settle();

        EXPECT_EQ(put.ending(), unknown(Errc::buffer_gone));
        EXPECT_EQ(sink.events.at(0).outcome, Outcome::unknown);
        EXPECT_EQ(sink.final_event.error, Errc::cancelled);
    }
}

TEST_F(Pair, AlarmsRingInTimeUnlessCancelled) {
    const Work& late = a.alarm(2s);
    const Work& soon = a.alarm(5ms);
    Work& never = a.alarm(1s);

    a.cancel(never);
    sim.await(late);

    EXPECT_NEAR(in_ms(soon.duration()), 5, 0.1);
    EXPECT_NEAR(in_ms(late.duration()), 2000, 0.1);
    EXPECT_EQ(never.final_event.error, Errc::cancelled);
}

TEST_F(Pair, ClosingAnEndpointEndsItsWorkAndNoOthers) {
    Endpoint other = a.node().open();
    other.alarm(1s).value();
    const Posted& posted = a.post();
    const Operation& put = Scenario::send(a, b, 8_MiB);
    sim.run_until_half_received(a, b);

    a.reopen();

    EXPECT_EQ(put.final_event.outcome, Outcome::unknown);
    EXPECT_TRUE(posted.has_ended);
    EXPECT_TRUE(other.wait(2s).value_or(Event{.outcome = Outcome::unknown}).ok());
}

TEST_F(Pair, StoppingEndsAllWorkAndTellsThePeer) {
    const Incarnation gone = a.life().incarnation;
    const Operation& put = Scenario::send(a, b, 8_MiB);
    const Operation& back = Scenario::send(b, a, 9_MiB);
    sim.run_until_half_received(a, b);

    a.stop();
    sim.run_for(10ms);

    EXPECT_EQ(put.ending(), unknown(Errc::shut_down));
    EXPECT_EQ(back.final_event.outcome, Outcome::unknown);
    ASSERT_EQ(b.life().peer_ends.size(), 1U);
    EXPECT_EQ(b.life().peer_ends[0].peer.incarnation, gone);
}

TEST_F(Pair, WhatWasCarriedOutJustBeforeAStopIsReportedDone) {
    const Posted& inbox = b.post();
    const Operation& put = a.put(b);
    sim.run_until([&] { return !inbox.events.empty(); });

    b.stop();

    EXPECT_TRUE(sim.await(put).ok());
}

TEST(Model, PeerCreditsAndInterfaceCreditsLimitWhatTheDriverHolds) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host({.config = {.extensions = false},
                            .driver = {.credits = 5, .peer_credits = 3, .connection = {.buffer = 16_KiB}}});
    Host& b = sim.add_host();
    Host& c = sim.add_host();

    for (int i = 0; i < 20; ++i) Scenario::send(a, b, 64_KiB);
    sim.settle();
    EXPECT_EQ(a.statistics().most_credits, 3U);

    for (int i = 0; i < 20; ++i) Scenario::send(a, i % 2 == 0 ? b : c, 64_KiB);
    sim.settle();
    EXPECT_EQ(a.statistics().most_credits, 5U);
}

TEST(Model, AShortDeadlineIsMetEvenIfFencesAreSlow) {
    Scenario sim;
    Host& a = sim.add_host({.driver = {.rdma = true, .fence_time = 5ms}});
    Host& b = sim.add_host();

    for (const Duration timeout : {1ms, 6ms, 7ms, 8ms}) {
        sim.acquaint(a, b);
        b.freeze();
        const Operation& put = a.put(b, {.size = 100_KiB, .timeout = timeout});
        sim.await(put);
        b.thaw();
        EXPECT_LE(in_ms(put.duration()), in_ms(timeout));
    }
}

TEST_F(Pair, WorkForAnOwnNidThatComesLateReachesTheNodeItself) {
    a.port(1).set_present(false);
    sim.run_for(1ms);
    a.post();
    const Operation& put = a.put(a, {.peer = a.id(1)});
    sim.run_for(100ms);

    a.port(1).set_present(true);

    EXPECT_TRUE(sim.await(put).ok());
}

TEST(Model, AFullQueueSaysSo) {
    Scenario sim;
    Host& a = sim.add_host({.limits = {.operations_per_peer = 4}, .endpoint = {.max_pending = 6}});
    Host& b = sim.add_host();
    Host& c = sim.add_host();
    b.freeze();

    for (int i = 0; i < 4; ++i) Scenario::send(a, b);
    EXPECT_EQ(sim.await(Scenario::send(a, b)).error, Errc::queue_full);
    EXPECT_TRUE(sim.await(Scenario::send(a, c)).ok());

    Scenario::send(a, c);
    Scenario::send(a, c);
    const Operation& seventh = Scenario::send(a, c);
    EXPECT_EQ(seventh.ticket, Ticket::none);
    EXPECT_EQ(seventh.ending(), not_carried_out(Errc::queue_full));
}

TEST(Model, AUserWhoTakesNoEventsMakesPeersWait) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host({.endpoint = {.max_events = 8}, .uses_queue = true});
    const Posted& inbox = b.post({.size = 1_MiB, .uses = Post::unlimited});
    b.set_reading(false);

    for (int i = 0; i < 100; ++i) a.put(b, {.size = 8_B, .is_sure = true});
    sim.run_for(3s);
    EXPECT_EQ(sim.checker().pending_operations(), 92U);
    b.set_reading(true);
    sim.run_for(50ms);

    EXPECT_EQ(inbox.events.size(), 100U);
}

TEST(Model, ANetTypeThatAPluginAddsWorksLikeAnyOther) {
    Scenario sim{{.rails = {{.net = {maglev_type, 3}}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const std::string address = b.node().address().to_string(b.node().net_types());
    EXPECT_EQ(address, "3323068418@maglev3");
    b.post();

    EXPECT_TRUE(sim.await(a.put(b, {.peer = a.node().add_peer(address).value()})).ok());
}

}  // namespace
}  // namespace railyard::sim

// Exactly once across failover: the hard cases. The checker compares the bytes and counts the events.
#include "tests/engine/scenario.hpp"
#include "tests/sim/flow.hpp"

namespace railyard::sim {
namespace {

/// Large enough to take many packets, too small to be sliced.
constexpr Bytes one_message = 200_KiB;
constexpr DriverSpec small_sockets{.connection = {.buffer = 32_KiB}};
constexpr DriverSpec rdma_driver{
    .rdma = true, .extended_credits = 256, .extended_peer_credits = 8, .fence_time = 2ms};

TEST(Delivery, TheSecondCopyArrivesWhileTheFirstIsHalfReceived) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);

    const Operation& put = Scenario::send(a, b, one_message);
    sim.run_until_half_received(a, b).blackhole();
    sim.await(put);

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(a.counters().copies_sent, 1U);
    EXPECT_EQ(b.statistics().sinks_fenced, 1U);
}

TEST(Delivery, TheFirstCopyResumesAfterTheSecondIsDone) {
    const HostSpec quick_to_resume{.driver = {.connection = {.back_off = 1ms}}};
    Scenario sim;
    Host& a = sim.add_host(quick_to_resume);
    Host& b = sim.add_host(quick_to_resume);
    sim.acquaint(a, b);
    const Operation& put = Scenario::send(a, b, one_message);
    Rail& first = sim.run_until_half_received(a, b);
    first.blackhole();
    sim.await(put);
    const Bytes sent = a.port(first.number()).sent();
    const Bytes placed = b.statistics().placed;

    first.repair();
    sim.run_for(20ms);

    EXPECT_GT(a.port(first.number()).sent(), sent + one_message / 2);  // The rest did come.
    EXPECT_EQ(b.statistics().placed, placed);
    EXPECT_EQ(put.target_events.size(), 1U);
}

TEST(Delivery, TheFirstCopyArrivesWholeLongAfterTheSecond) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    Trap& first_copy = a.hold(Kind::put);
    const Posted& inbox = b.post({.size = 64_KiB, .uses = Post::unlimited});
    sim.await(a.put(b));

    first_copy.release();
    sim.run_for(20ms);

    EXPECT_EQ(inbox.events.size(), 1U);
    EXPECT_EQ(b.counters().duplicates_dropped, 1U);
}

TEST(Delivery, TheAcknowledgementIsLostNotTheMessage) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    const Posted& inbox = b.post({.size = 64_KiB, .uses = Post::unlimited});
    for (const Kind carrier_of_acknowledgements : {Kind::progress, Kind::probe_reply}) {
        b.drop(carrier_of_acknowledgements, Trap::all);
    }
    const Operation& put = a.put(b);
    sim.run_until([&] { return !inbox.events.empty(); });

    a.port(0).break_links();
    a.port(1).break_links();
    sim.run_for(1ms);
    b.driver().end_mischief();
    sim.await(put);

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(inbox.events.size(), 1U);
}

TEST(Delivery, ARailThatOnlyLosesAnswersCausesACopyThatIsDropped) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    const Posted& inbox = b.post({.size = 1_MiB, .uses = Post::unlimited});
    const Operation& put = a.put(b, {.size = one_message});
    const unsigned rail = sim.run_until_half_received(a, b).number();
    sim.run_until([&] { return !inbox.events.empty(); });

    a.port(rail).set_carrier(false);
    sim.await(put);
    sim.settle();

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(inbox.events.size(), 1U);
    EXPECT_EQ(b.counters().duplicates_dropped, 1U);
}

TEST(Delivery, ALostRequestIsSentAgainOnTheOnlyPathEvenIfThatIsBusy) {
    for (const bool is_busy : {false, true}) {
        Scenario sim{{.rails = {{100_mbit}}}};
        Host& a = sim.add_host();
        Host& b = sim.add_host();
        sim.acquaint(a, b);
        a.drop(Kind::put);

        const Operation& put = Scenario::send(a, b);
        std::optional<Flow> back;
        if (is_busy) back.emplace(sim, b, a);
        sim.run_for(is_busy ? 3s : 1s);

        EXPECT_EQ(put.ending(), "done") << is_busy;
    }
}

TEST(Delivery, RepeatedReportsDoNotCrowdOutTheAnswersToProbes) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host({.driver = {.room = 2, .completion_time = 1ms}});
    sim.acquaint(a, b);
    a.drop(Kind::put);
    const Operation& lost = Scenario::send(a, b);

    for (int i = 0; i < 30; ++i)
        a.put(b, {.match_bits = 404});  // Their refusals are kept until it has ended.
    sim.run_for(1s);

    EXPECT_EQ(lost.ending(), "done");
}

TEST(Delivery, ALostRefusalDoesNotReadAsSuccess) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    const Trap& refusal = b.drop(Kind::result);

    const Operation& refused = a.put(b, {.match_bits = 404});
    const Operation& later = Scenario::send(a, b);
    sim.settle();

    EXPECT_EQ(refusal.caught(), 1U);
    EXPECT_EQ(refused.ending(), not_carried_out(Errc::no_match));
    EXPECT_EQ(later.ending(), "done");
}

TEST(Delivery, APeerThatStopsInMidGetDoesNotStarveTheOthers) {
    Scenario sim;
    Host& server = sim.add_host({.limits = {.deliveries = 1}});
    Host& stopped = sim.add_host();
    Host& other = sim.add_host();
    Scenario::fetch(stopped, server, 8_KiB);
    sim.run_until([&] { return server.statistics().sent(Kind::data) > 0; });
    stopped.freeze();

    const Operation& get = Scenario::fetch(other, server, 9_KiB);
    sim.run_for(100ms);

    EXPECT_EQ(get.ending(), "done");
    stopped.thaw();
}

TEST(Delivery, AReplyIsLostAfterTheGetWasServed) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    const Posted& source = b.post({.size = one_message, .uses = 1});
    b.drop(Kind::data);

    const Operation& get = a.get(b, {.size = one_message});
    sim.settle();

    EXPECT_EQ(get.ending(), "done");
    EXPECT_EQ(b.statistics().sent(Kind::data), 2U);
    EXPECT_EQ(source.events.size(), 1U);
    EXPECT_EQ(source.ending(), "done");
}

TEST(Delivery, TheSourceIsStillQueuedInAnAbandonedSocketWhenTheCopyCompletes) {
    Scenario sim;
    Host& a = sim.add_host({.driver = small_sockets});
    Host& b = sim.add_host();
    sim.acquaint(a, b);

    const Operation& put = Scenario::send(a, b, one_message);
    sim.run_until_half_received(a, b).blackhole();
    sim.await(put);

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(a.statistics().sources_fenced, 1U);
}

TEST(Delivery, TheSourceIsStillQueuedInAnAbandonedQueuePairWhenTheCopyCompletes) {
    Scenario sim;
    Host& a = sim.add_host({.driver = rdma_driver});
    Host& b = sim.add_host({.driver = rdma_driver});
    sim.acquaint(a, b);

    const Operation& put = Scenario::send(a, b, one_message);
    sim.run_until_half_received(a, b).blackhole();
    sim.await(put);

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(a.statistics().sources_fenced, 1U);
}

TEST(Delivery, AnRdmaWriteFromTheAbandonedRailWouldLandLate) {
    DriverSpec quick_to_resume = rdma_driver;
    quick_to_resume.connection.back_off = 100us;
    Scenario sim;
    Host& a = sim.add_host({.driver = quick_to_resume});
    Host& b = sim.add_host({.driver = quick_to_resume});
    sim.acquaint(a, b);
    const Operation& get = Scenario::fetch(a, b, one_message);
    Rail& first = sim.run_until_half_received(b, a);
    first.blackhole();
    sim.await(get);
    const Bytes placed = a.statistics().placed;

    first.repair();
    sim.run_for(20ms);

    EXPECT_EQ(get.ending(), "done");
    EXPECT_EQ(b.statistics().fetches_served, 2U);
    EXPECT_EQ(a.statistics().sinks_fenced, 1U);
    EXPECT_EQ(a.statistics().placed, placed);
}

TEST(Delivery, NodesThatFetchFromEachOtherOnOneCreditDoNotDeadlock) {
    const HostSpec one_credit{.driver = {.rdma = true, .extended_credits = 1, .extended_peer_credits = 1}};
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host(one_credit);
    Host& b = sim.add_host(one_credit);

    const Operation& there = Scenario::fetch(a, b, 3_MiB);
    const Operation& back = Scenario::fetch(b, a, 3_MiB);
    sim.settle();

    EXPECT_EQ(there.ending(), "done");
    EXPECT_EQ(back.ending(), "done");
}

TEST(Delivery, ThePeerRestartsInMidTransfer) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const Operation& put = Scenario::send(a, b, 8_MiB);
    sim.run_until([&] { return b.statistics().placed > 2_MiB; });

    b.kill();
    b.start();
    const Posted& successors = b.post({.size = 8_MiB, .portal = put.request.portal, .ignore_bits = ~0ULL});
    sim.settle();

    EXPECT_EQ(put.ending(), unknown(Errc::peer_restarted));
    EXPECT_TRUE(successors.events.empty());
    EXPECT_TRUE(sim.await(Scenario::send(a, b)).ok());
}

TEST(Delivery, TheInitiatorRestartsInMidTransfer) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const Posted& sink = b.post({.size = 8_MiB});
    a.put(b, {.size = 8_MiB});
    sim.run_until([&] { return b.statistics().placed > 2_MiB; });

    a.kill();
    a.start();
    sim.await(sink);

    ASSERT_EQ(sink.events.size(), 1U);
    EXPECT_EQ(sink.events[0].outcome, Outcome::unknown);
    EXPECT_TRUE(sim.await(Scenario::send(a, b)).ok());
}

TEST(Delivery, SequenceNumbersWrap) {
    const HostSpec near_the_wrap{.limits = {.window = 64, .first_tag = ~0U}};
    Scenario sim;
    Host& a = sim.add_host(near_the_wrap);
    Host& b = sim.add_host(near_the_wrap);
    const Posted& inbox = b.post({.size = 600_KiB, .uses = 600});

    for (int i = 0; i < 600; ++i) a.put(b, {.size = 1_KiB, .is_sure = true});
    sim.run_until([&] { return inbox.events.size() >= 240; });
    sim.rail(0).blackhole();
    sim.settle();

    EXPECT_EQ(inbox.events.size(), 600U);
    EXPECT_GT(a.counters().copies_sent, 0U);
    EXPECT_EQ(a.statistics().highest_seq, (1ULL << 40U) - 1);
    EXPECT_EQ(a.statistics().lowest_seq, 0U);
}

TEST(Delivery, CreditsHeldByADeadPathComeBack) {
    Scenario sim;
    Host& a = sim.add_host(
        {.driver = {
             .extended_credits = 2, .extended_peer_credits = 2, .connection = small_sockets.connection}});
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    b.port(0).blackhole();

    for (int i = 0; i < 16; ++i) Scenario::send(a, b, 64_KiB);
    sim.run_for(2ms);
    EXPECT_GT(a.status().interfaces[0].credits_in_use, 0U);
    sim.settle();

    EXPECT_EQ(a.status().interfaces[0].credits_in_use, 0U);
}

TEST(Delivery, AStoppedReceiverCausesNoStormOfCopies) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const Operation& put = Scenario::send(a, b, 16_MiB);
    sim.run_until([&] { return b.statistics().placed > 2_MiB; });

    b.freeze();
    sim.run_for(10s);
    b.thaw();
    sim.settle();

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(a.counters().copies_sent, 0U);
    EXPECT_EQ(a.counters().paths_blamed, 0U);
    EXPECT_EQ(a.statistics().link_resets, 0U);
    EXPECT_LT(a.counters().probes_sent, 150U);  // Five a second on each path.
}

TEST(Delivery, AFullPipeCausesNoStormOfCopies) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    b.node().set_lazy(Portal{1}).value();  // A reader whose pipe is full posts no more buffers.
    for (int i = 0; i < 32; ++i) a.put(b, {.size = 64_KiB, .is_sure = true});
    sim.run_for(10s);
    EXPECT_LT(a.port(0).sent() + a.port(1).sent(), 64_KiB * 32 * 2);

    const Posted& inbox = b.post({.size = 64_KiB * 32, .uses = 32});
    sim.run_for(15ms);

    EXPECT_EQ(inbox.ending(), "done");
    EXPECT_EQ(a.counters().copies_sent, 0U);
    EXPECT_EQ(a.counters().paths_blamed, 0U);
}

TEST(Delivery, RailsThatAllSlowDownCauseFewCopies) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const Operation& put = Scenario::send(a, b, 8_MiB);
    sim.run_until([&] { return b.statistics().placed > 2_MiB; });

    sim.rail(0).slow_to(10_mbit);
    sim.rail(1).slow_to(10_mbit);
    sim.settle();

    EXPECT_EQ(put.ending(), "done");
    EXPECT_LT(a.port(0).sent() + a.port(1).sent(), 10_MiB);
}

TEST(Delivery, AllRailsAreDeadForAWhileAndNothingFails) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const Operation& put = Scenario::send(a, b, 4_MiB);
    const Operation& get = Scenario::fetch(a, b, 5_MiB);
    sim.run_until([&] { return b.statistics().placed > 1_MiB; });

    sim.rail(0).blackhole(Hole::loses);
    sim.rail(1).blackhole(Hole::loses);
    sim.run_for(3s);
    sim.rail(1).repair();
    sim.run_for(1100ms);

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(get.ending(), "done");
}

}  // namespace
}  // namespace railyard::sim

// Inside a router: who gets a buffer, who waits, and what is dropped.
#include "tests/engine/put_frame.hpp"
#include "tests/engine/routed_site.hpp"

namespace railyard::sim {
namespace {

TEST(Router, AFastSideFeedsASlowOneWithinTheSendersCredits) {
    for (const bool extensions : {true, false}) {
        Scenario sim{two_nets(10_gbit, 100_mbit)};
        const Host& router =
            sim.add_router(forwarder({.config = {.peer_buffer_credits = 2}, .driver = tight_sockets}));
        Host& a = sim.add_host(end_on(0, 1, {.config = {.extensions = extensions}}));
        Flow flow{sim, a, sim.add_host(end_on(1))};
        flow.run_for(100ms);

        EXPECT_GT(flow.run_for(200ms).mbit, 95);
        EXPECT_EQ(router_of(router).large.most_in_use, 2U);
        EXPECT_EQ(router_of(router).messages_dropped, 0U);
        EXPECT_EQ(a.counters().copies_sent, 0U);
    }
}

TEST(Router, WholeMegabytesKeepBothHopsBusy) {
    Scenario sim{two_nets()};
    sim.add_router(forwarder());
    Host& a = sim.add_host(end_on(0));
    Flow flow{sim, a, sim.add_host(end_on(1)), 1_MiB, 4};
    flow.run_for(500ms);

    EXPECT_GT(flow.run_for(1s).mbit, 90);
}

TEST(Router, AVerySlowFarSideLosesNothingAndDrawsNoStormOfCopies) {
    Scenario sim{two_nets(10_gbit, 10_mbit)};
    const Host& router =
        sim.add_router(forwarder({.config = {.peer_buffer_credits = 2}, .driver = tight_sockets}));
    Host& a = sim.add_host(end_on(0));
    Flow flow{sim, a, sim.add_host(end_on(1, 1, {.driver = tight_sockets})), 1_MiB, 4};
    flow.run_for(10s);

    const std::uint64_t copies = a.counters().copies_sent;
    EXPECT_GT(flow.run_for(10s).mbit, 9);
    EXPECT_EQ(a.counters().copies_sent, copies);
    EXPECT_EQ(router_of(router).messages_dropped, 0U);
}

/// One sender, with one connection, and two destinations.
class TwoDestinations : public testing::Test {
public:
    /// Once the first has stopped reading, what is sent to it stays in the router.
    double goodput_beside_a_stopped_one(const Config& of_router, bool extensions) {
        router = &sim.add_router(forwarder({.config = of_router, .driver = tight_sockets}));
        Host& a = sim.add_host(end_on(0, 1, {.config = {.extensions = extensions}}));
        Host& stopped = sim.add_host(end_on(1, 1, {.driver = tight_sockets}));
        Flow to_stopped{sim, a, stopped, 5_KiB};
        Flow to_other{sim, a, sim.add_host(end_on(1))};
        sim.run_for(100ms);

        stopped.freeze();
        sim.run_for(200ms);
        const double mbit = to_other.run_for(200ms).mbit;
        stopped.thaw();
        sim.run_for(600ms);
        EXPECT_GT(to_stopped.run_for(100ms).mbit, 10);
        return mbit;
    }

    Scenario sim{two_nets()};
    const Host* router = nullptr;
};

TEST_F(TwoDestinations, PlainMessagesForAStoppedOneAreKeptAndBlockNobody) {
    EXPECT_GT(goodput_beside_a_stopped_one({}, false), 90);
    EXPECT_GT(router_of(*router).large.most_in_use, 8U);
    EXPECT_EQ(router_of(*router).messages_dropped, 0U);
}

TEST_F(TwoDestinations, AStoppedOneDoesNotKeepTheSendersCredits) {
    EXPECT_GT(goodput_beside_a_stopped_one({.peer_buffer_credits = 4}, true), 90);
    EXPECT_EQ(router_of(*router).large.most_in_use, 4U);
    EXPECT_GT(router_of(*router).messages_dropped, 0U);
}

TEST(Router, ManySendersToAStoppedDestinationLeaveHalfThePoolForOthers) {
    Scenario sim{two_nets()};
    const Host& router =
        sim.add_router(forwarder({.config = {.large_router_buffers = 8}, .driver = tight_sockets}));
    Host& stopped = sim.add_host(end_on(1, 1, {.driver = tight_sockets}));
    std::deque<Flow> flows;
    for (int sender = 0; sender < 4; ++sender)
        flows.emplace_back(sim, sim.add_host(end_on(0, 1, without_extensions())), stopped, 64_KiB, 8);
    Host& a = sim.add_host(end_on(0));
    Host& b = sim.add_host(end_on(1));
    sim.run_for(50ms);
    stopped.freeze();
    sim.run_for(3s);
    EXPECT_EQ(router_of(router).large.in_use, 4U);
    EXPECT_EQ(router_of(router).waiting, 4U);

    EXPECT_GT((Flow{sim, a, b}.run_for(200ms).mbit), 90);
    EXPECT_EQ(router_of(router).messages_dropped, 0U);
}

TEST(Router, ADestinationThatPausesAfterABrokenLinkLosesNothingMore) {
    Scenario sim{two_nets(1000_mbit, 100_mbit)};
    const Host& router =
        sim.add_router(forwarder({.config = {.large_router_buffers = 8}, .driver = tight_sockets}));
    const HostSpec plain{.config = {.extensions = false}, .driver = tight_sockets};
    Host& a = sim.add_host(end_on(0, 1, plain));
    Host& b = sim.add_host(end_on(1, 1, plain));
    Host& other = sim.add_host(end_on(0, 1, plain));
    sim.acquaint(a, b);
    sim.acquaint(other, b);
    b.post({.size = 1_MiB, .uses = Post::unlimited});
    for (int count = 0; count < 8; ++count) a.put(b, {.size = 1_MiB, .timeout = 30s});
    sim.run_for(60ms);
    b.port(1).break_links();
    sim.run_for(40ms);
    const std::uint64_t lost_with_the_link = router_of(router).messages_dropped;

    b.freeze();
    for (int count = 0; count < 4; ++count) other.put(b, {.size = 100_KiB, .acknowledged = false});
    sim.run_for(4s);

    EXPECT_GT(router_of(router).waiting, 0U);
    EXPECT_EQ(router_of(router).messages_dropped, lost_with_the_link);
}

TEST(Router, ASendersCreditGoesToItsOldestMessageWhateverTheDestination) {
    Scenario sim{
        {.rails = {
             {.net = near_net}, {.rate = 100_mbit, .net = far_net}, {.rate = 100_mbit, .net = third_net}}}};
    Host& router = sim.add_router(forwarder({.config = {.peer_buffer_credits = 1}, .driver = tight_sockets}));
    const Host& sender = sim.add_host({.rails = {0}});
    const Host& rival = sim.add_host({.rails = {0}});
    const Host& usual = sim.add_host({.rails = {1}, .driver = tight_sockets});
    const Host& busy = sim.add_host({.rails = {2}, .driver = tight_sockets});
    const auto deliver = [&](const Host& from, const Host& to, std::uint32_t length, int count) {
        const auto frame = put_frame(from.id(), from.id(), router.id(0), to.id(), length);
        while (count-- > 0) router.port(0).interface()->deliver_late(frame);
        sim.run_for(100us);
    };
    deliver(rival, busy, 32768, 1);
    deliver(sender, usual, 32768, 1);
    sim.run_for(200ms);

    deliver(rival, busy, 32768, 200);
    deliver(sender, usual, 262144, 3);
    deliver(sender, busy, 8193, 1);  // The only odd length.
    deliver(sender, usual, 262144, 20);
    sim.run_for(100ms);

    EXPECT_EQ(router_of(router).bytes_forwarded.count() % 2, 1U);
    EXPECT_GT(router_of(router).waiting, 100U);
}

TEST(Router, PeerTimeoutEndsTheWaitForAStoppedDestination) {
    Scenario sim{two_nets()};
    const Host& router = sim.add_router(forwarder({.driver = tight_sockets}));
    Host& a = sim.add_host(end_on(0, 1, without_extensions()));
    Host& b = sim.add_host(end_on(1, 1, without_extensions()));
    sim.acquaint(a, b);
    b.freeze();
    a.put(b, {.size = 1_MiB});

    sim.run_for(179s);
    EXPECT_EQ(router_of(router).large.in_use, 1U);
    sim.run_for(3s);
    EXPECT_EQ(router_of(router).large.in_use, 0U);
}

/// A router with one large buffer to a sender, between plain ends.
class PlainEnds : public testing::Test {
public:
    PlainEnds() {
        sim.acquaint(a, b);
        sim.acquaint(a, c);
    }

    Scenario sim{two_nets()};
    const HostSpec plain{.config = {.extensions = false}, .driver = tight_sockets};
    Host& router = sim.add_router(forwarder(
        {.config = {.large_router_buffers = 2, .peer_buffer_credits = 1}, .driver = tight_sockets}));
    Host& a = sim.add_host(end_on(0, 1, plain));
    Host& b = sim.add_host(end_on(1, 1, plain));
    Host& c = sim.add_host(end_on(1, 1, plain));
};

TEST_F(PlainEnds, ADestinationWhoseHostIsGoneHoldsItsSenderUpForTwoSeconds) {
    b.port(1).blackhole();
    a.put(b, {.size = 100_KiB, .timeout = 5s});
    sim.run_for(10ms);

    const TimePoint start = sim.now();
    EXPECT_TRUE(sim.await(sim.send(a, c, 100_KiB)).ok());
    EXPECT_NEAR(in_ms(sim.now() - start), 2100, 150);
}

TEST_F(PlainEnds, AnAddressThatItsHostHasLeftHoldsItsSenderUpForOneDialAtMost) {
    Host& railyard = sim.add_host(end_on(1, 1, {.driver = tight_sockets}));
    sim.acquaint(a, railyard);
    for (Host* mover : {&b, &railyard}) {
        const PeerId former = mover->id();
        mover->port(1).renumber(100 + mover->number());
        sim.run_for(1s);
        for (int count = 0; count < 4; ++count)
            a.put(*mover, {.size = 100_KiB, .timeout = 5s, .peer = former});
        sim.run_for(10ms);

        const Operation& put = Scenario::send(a, c, 100_KiB);

        EXPECT_TRUE(sim.await(put).ok());
        EXPECT_LT(in_ms(put.duration()), 5200);
        sim.run_for(60s);
    }
}

TEST_F(PlainEnds, ASenderThatStopsInMidMessageLosesItsBufferToOthers) {
    Host& other = sim.add_host(end_on(0, 1, plain));
    a.put(b, {.size = 1_MiB, .timeout = 10s});
    sim.run_for(10ms);
    a.freeze();

    const TimePoint start = sim.now();
    EXPECT_TRUE(sim.await(sim.send(other, b, 100_KiB)).ok());
    EXPECT_NEAR(in_ms(sim.now() - start), 5100, 150);
}

TEST_F(PlainEnds, IdlePoolsGiveTheirMemoryBack) {
    EXPECT_GT(router.driver().holdings(), 0U);
    sim.run_for(12s);
    EXPECT_EQ(router.driver().holdings(), 0U);
}

TEST(Router, SuspicionOfAPathDropsNothingThatWaitsForIt) {
    Layout layout = two_nets();
    layout.rails.push_back({.net = third_net});
    Scenario sim{layout};
    const Host& router =
        sim.add_router(forwarder({.driver = {.peer_credits = 1, .connection = tight_sockets.connection}}));
    Host& a = sim.add_host(end_on(0, 1, without_extensions()));
    HostSpec server = end_on(1, 1, {.config = {.extensions = false}, .driver = tight_sockets});
    server.rails = {1, 2};
    Flow flow{sim, a, sim.add_host(server), 16_KiB};
    flow.run_for(50ms);

    sim.rail(1).blackhole();
    sim.run_for(1500ms);
    sim.rail(1).repair();
    sim.run_for(1s);
    EXPECT_GT(router.counters().paths_blamed, 0U);
    EXPECT_EQ(router_of(router).messages_dropped, 0U);
}

TEST(Router, ASweepOfUnknownNodesNeitherFillsItsTableNorHarmsKnownOnes) {
    Scenario sim{two_nets()};
    const Host& router = sim.add_router(forwarder());
    Host& a = sim.add_host(end_on(0));
    Host& b = sim.add_host(end_on(1));
    sim.acquaint(a, b);
    for (std::uint32_t pid = 2000; pid < 2400; ++pid)
        a.put(b, {.size = 1_B, .timeout = 5ms, .peer = PeerId{b.id().nid, Pid{pid}}});
    sim.run_for(100ms);

    EXPECT_EQ(router.status().peers.size(), 2U + 256U);
    EXPECT_TRUE(sim.await(sim.send(a, b)).ok());
}

TEST(Router, PeersBehindOneGatewayTakeTurnsWithItsCredits) {
    Scenario sim{two_nets()};
    sim.add_router(kernel_router());
    Host& a = sim.add_host(end_on(0, 1, {.driver = {.peer_credits = 1, .connection = {.buffer = 32_KiB}}}));
    std::deque<Flow> flows;
    for (int peer = 0; peer < 3; ++peer) flows.emplace_back(sim, a, sim.add_host(end_on(1)), 64_KiB, 8);
    sim.run_for(100ms);

    for (Flow& flow : flows) EXPECT_GT(flow.run_for(100ms).mbit, 25);
}

/// The nets tcp, tcp1 and tcp2, a rail each.
Layout three_nets() {
    return {.rails = {{.rate = 100_mbit, .net = near_net},
                      {.rate = 100_mbit, .net = far_net},
                      {.rate = 100_mbit, .net = third_net}}};
}

HostSpec routed(std::vector<unsigned> rails, std::vector<RouteConfig> routes, bool forwarding = true) {
    return {.config = {.routes = std::move(routes), .forwarding = forwarding}, .rails = std::move(rails)};
}

TEST(Router, TwoHopsSurviveTheDeathOfASecondRouter) {
    const Layout layout = three_nets();
    Scenario sim{layout};
    sim.add_router(routed({0, 1}, {route_to(third_net, layout, 1, 2), route_to(third_net, layout, 1, 3)}));
    Host& second = sim.add_router(routed({1, 2}, {route_to(near_net, layout, 1, 1)}));
    const Host& third = sim.add_router(routed({1, 2}, {route_to(near_net, layout, 1, 1)}));
    Host& a = sim.add_host(routed({0}, {route_to(third_net, layout, 0, 1)}, false));
    Host& b = sim.add_host(
        routed({2}, {route_to(near_net, layout, 2, 2), route_to(near_net, layout, 2, 3)}, false));
    EXPECT_EQ(a.node().discover(third.id(2), 1s).value().address, third.home_address());
    Flow flow{sim, a, b};
    flow.run_for(50ms);
    EXPECT_GT(share_of(second, flow), 0.25);

    second.kill();
    EXPECT_LT(in_ms(flow.run_for(600ms).longest_gap), 500);
    EXPECT_GT(flow.run_for(100ms).mbit, 90);
}

// The driver checks the flag: without it, it would take another node's GET for a fetch of its own.
TEST(Router, WhatItStillHoldsWhenItStopsLeavesAsAGatewaysMessage) {
    Scenario sim{two_nets()};
    DriverSpec one_at_a_time = tight_sockets;
    one_at_a_time.extended_peer_credits = 1;
    Host& router = sim.add_router(forwarder({.driver = one_at_a_time}));
    Host& a = sim.add_host(end_on(0));
    Host& b = sim.add_host(end_on(1, 1, {.driver = tight_sockets}));
    sim.acquaint(a, b);

    b.freeze();
    for (int count = 0; count < 6; ++count) Scenario::send(a, b, 20_KiB);
    sim.run_for(50ms);
    ASSERT_GT(router_of(router).large.in_use, 1U);
    sim.world().after(201ms, [&] { b.thaw(); });
    router.stop();

    router.start();
    sim.settle();
}

TEST(Router, WhatWaitsOnAPathThatItGivesUpMovesToABetterOne) {
    Layout layout = two_nets();
    layout.rails.push_back(layout.rails.back());
    Scenario sim{layout};
    Host& router = sim.add_router(forwarder({.driver = {.room = 1}}));
    Host& a = sim.add_host(end_on(0));
    Host& b = sim.add_host(end_on(1, 1, {.is_started = false}));
    router.port(1).set_present(false);  // Its other card on that net cannot reach b's subnet.
    sim.run_for(1ms);
    a.put(b, {.timeout = 120ms});
    sim.run_for(150ms);
    ASSERT_GT(router_of(router).tiny.in_use, 1U);

    b.start();
    router.port(1).set_present(true);
    sim.run_for(500ms);

    EXPECT_LE(router_of(router).tiny.in_use, 1U);  // The driver has room for one.
}

TEST(Router, AnAddressThatItHadForAWhileIsDialledNoMore) {
    Scenario sim{two_nets()};
    Host& router = sim.add_router(forwarder());
    Host& a = sim.add_host(end_on(0));
    Host& b = sim.add_host(end_on(1));
    Flow flow{sim, a, b};
    flow.run_for(50ms);
    router.port(0).renumber(151);
    flow.run_for(300ms);
    ASSERT_TRUE(a.statistics().heard_from.contains(router.port(0).nid()));
    router.port(0).renumber(router.number());
    flow.run_for(1s);

    const std::uint64_t dials = a.statistics().dials;
    EXPECT_GT(flow.run_for(2s).mbit, 50);
    EXPECT_EQ(a.statistics().dials, dials);
}

TEST(Router, LoopsEnd) {
    for (const unsigned length : {2U, 3U, 5U}) {
        SCOPED_TRACE(length);
        const Layout layout = three_nets();
        Scenario sim{layout};
        // Each believes that the next leads to tcp2, and all are on the way back.
        std::vector<const Host*> ring;
        for (unsigned router = 1; router <= length; ++router)
            ring.push_back(
                &sim.add_router(routed({0, 1}, {route_to(third_net, layout, 1, router % length + 1)})));
        Host& a = sim.add_host(routed({0}, {route_to(third_net, layout, 0, 1)}, false));
        const Host& b = sim.add_host(routed({2}, {}, false));
        sim.run_for(100ms);
        const auto forwarded = [&] {
            std::uint64_t sum = 0;
            for (const Host* router : ring) sum += router_of(*router).messages_forwarded;
            return sum;
        };

        EXPECT_FALSE(a.node().ping(b.id(), 5ms));
        sim.run_for(100ms);
        EXPECT_GT(forwarded(), 0U);
        EXPECT_LT(forwarded(), 4 * length * length);
        EXPECT_EQ(ring[1]->status().routes.at(0).trouble.find("leads back") != std::string::npos, length > 2);
    }
}

}  // namespace
}  // namespace railyard::sim

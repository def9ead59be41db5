// A node's routes and gateways, in simulated time: no figure here depends on the machine.
#include "tests/engine/routed_site.hpp"

namespace railyard::sim {
namespace {

TEST(Routing, EverySizeCrossesBetweenAnyKindsOfEndRouterAndNet) {
    for (unsigned kinds = 0; kinds < 16; ++kinds) {
        SCOPED_TRACE(kinds);
        const auto spec = [&](unsigned bit) {
            return HostSpec{.config = {.extensions = (kinds & bit) == 0},
                            .driver = {.rdma = (kinds & 8U) != 0}};
        };
        const Layout layout{.rails = {{.net = near_net}, {.net = {maglev_type, 0}}}};
        Scenario sim{layout};
        HostSpec client = spec(1);
        HostSpec server = spec(2);
        client.rails = {0};
        server.rails = {1};
        client.config.pid = Pid{7001};
        client.config.routes = {route_to({maglev_type, 0}, layout, 0, 1)};
        server.config.routes = {route_to(near_net, layout, 1, 1)};
        const Host& router = sim.add_router(forwarder(spec(4)));
        Host& a = sim.add_host(client);
        Host& b = sim.add_host(server);

        for (const Bytes size : {0_B, 100_B, 4_KiB, 4_KiB + 1_B, 1_MiB}) {
            EXPECT_TRUE(sim.await(sim.send(a, b, size)).ok());
            EXPECT_TRUE(sim.await(sim.fetch(b, a, size)).ok());
        }
        EXPECT_EQ(sim.await(sim.fetch(a, b, 3_MiB)).ok(), (kinds & 3U) == 0);
        const RouterStatus status = router_of(router);
        EXPECT_GT(status.tiny.most_in_use * status.small.most_in_use * status.large.most_in_use, 0U);
        EXPECT_EQ(status.messages_dropped, 0U);
        EXPECT_EQ(route_through(a, router).state, PathState::up);
    }
}

TEST(Routing, WithoutARouteAnOperationFailsAtOnceButAnswersFindTheirWay) {
    Scenario sim{two_nets()};
    sim.add_router(forwarder());
    Host& a = sim.add_host(end_on(0));
    Host& b = sim.add_host(end_on(1, 0));

    EXPECT_TRUE(sim.await(sim.fetch(a, b)).ok());
    EXPECT_EQ(sim.await(sim.send(b, a)).error, Errc::no_route);
}

TEST(Routing, DropAsymRouteRefusesWhatComesThroughAnotherGateway) {
    Scenario sim{two_nets()};
    sim.add_router(forwarder());
    sim.add_router(forwarder());
    HostSpec through_second = end_on(0, 2);
    through_second.config.routes.erase(through_second.config.routes.begin());
    Host& a = sim.add_host(end_on(0));
    Host& stranger = sim.add_host(through_second);
    Host& b = sim.add_host(end_on(1, 1, {.config = {.drop_asym_route = true}}));

    EXPECT_TRUE(a.node().ping(b.id(), 1s));
    EXPECT_FALSE(stranger.node().ping(b.id(), 1s));
}

TEST(Routing, AnUnprivilegedProcessIsAGatewayOnlyIfARouteSaysSo) {
    Scenario sim{two_nets()};
    sim.add_router(forwarder({.config = {.pid = Pid{7009}}}));
    const auto through_it = [](unsigned rail) {
        HostSpec spec = end_on(rail);
        spec.config.routes[0].pid = Pid{7009};
        return spec;
    };
    Host& a = sim.add_host(through_it(0));
    Host& b = sim.add_host(through_it(1));
    Host& unaware = sim.add_host(end_on(1, 0));

    EXPECT_TRUE(a.node().ping(b.id(), 1s));
    EXPECT_FALSE(a.node().ping(unaware.id(), 1s));
    EXPECT_GT(unaware.counters().messages_dropped, 0U);
}

TEST(Routing, AWorseRouteIsAStandbyAndWorkReturnsFromIt) {
    for (const bool by_hops : {false, true}) {
        Scenario sim{two_nets()};
        Host& best = sim.add_router(forwarder());
        const Host& standby = sim.add_router(forwarder());
        HostSpec client = end_on(0, 2);
        client.config.routes[by_hops ? 1 : 0].hops = 2;
        client.config.routes[1].priority = by_hops ? 0 : 1;
        Host& a = sim.add_host(client);
        Flow flow{sim, a, sim.add_host(end_on(1, 2))};
        flow.run_for(100ms);
        EXPECT_EQ(share_of(standby, flow), 0);

        best.kill();
        EXPECT_LT(in_ms(flow.run_for(100ms).longest_gap), 30);
        best.start();
        flow.run_for(500ms);
        EXPECT_EQ(share_of(standby, flow), 0);
    }
}

/// A flow through two routers of one priority, which are Railyard nodes or stand-ins for kernels.
class TwoRouters : public testing::TestWithParam<bool> {
public:
    TwoRouters() { flow.run_for(100ms); }

    void expect_both_in_use() {
        const double share = share_of(r1, flow, 200ms);
        EXPECT_GT(share, 0.25);
        EXPECT_LT(share, 0.75);
    }

    Scenario sim{two_nets()};
    Host& r1 = sim.add_router(GetParam() ? kernel_router() : forwarder());
    Host& r2 = sim.add_router(GetParam() ? kernel_router() : forwarder());
    Host& a = sim.add_host(end_on(0, 2));
    Host& b = sim.add_host(end_on(1, 2));
    Flow flow{sim, a, b, 32_KiB};
};

INSTANTIATE_TEST_SUITE_P(Routing, TwoRouters, testing::Bool(), [](const auto& each) {
    return each.param ? "WithoutExtensions" : "WithExtensions";
});

TEST_P(TwoRouters, OneStopsForwardingAndBeginsAgain) {
    Config config = r1.config();
    config.forwarding = false;
    r1.node().reconfigure(config).value();
    EXPECT_LT(in_ms(flow.run_for(200ms).longest_gap), 30);
    EXPECT_EQ(route_through(a, r1).state, PathState::down);
    EXPECT_LT(share_of(r1, flow, 200ms), 0.01);

    r1.node().reconfigure(r1.config()).value();
    flow.run_for(500ms);
    expect_both_in_use();
}

TEST_P(TwoRouters, OneIsKilledAndStartedAgain) {
    expect_both_in_use();
    r1.kill();
    EXPECT_LT(in_ms(flow.run_for(100ms).longest_gap), 30);
    EXPECT_GT(a.counters().copies_sent, 0U);
    sim.run_for(2s);
    EXPECT_EQ(route_through(a, r1).state, PathState::down);

    r1.start();
    flow.run_for(500ms);
    expect_both_in_use();
}

TEST_P(TwoRouters, OneLosesItsFarSideAndSaysSo) {
    r1.port(1).set_carrier(false);
    EXPECT_LT(in_ms(flow.run_for(100ms).longest_gap), 30);
    EXPECT_EQ(route_through(a, r1).trouble, "the gateway has no interface up on tcp1");

    r1.port(1).set_carrier(true);
    flow.run_for(500ms);
    expect_both_in_use();
}

TEST_P(TwoRouters, OneLosesItsFarSideSilently) {
    r1.port(1).blackhole(Hole::loses);
    EXPECT_LT(in_ms(flow.run_for(300ms).longest_gap), 60);
    EXPECT_GT(flow.run_for(100ms).mbit, 90);
    EXPECT_EQ(route_through(a, r1).state, PathState::up);

    r1.port(1).repair();
    flow.run_for(1s);
    expect_both_in_use();
}

TEST_P(TwoRouters, OneHangs) {
    r1.freeze();
    EXPECT_LT(in_ms(flow.run_for(300ms).longest_gap), 60);
    r1.thaw();
    flow.run_for(500ms);
    expect_both_in_use();
}

TEST_P(TwoRouters, OneGoesForRepair) {
    r1.settings().forwarding = false;
    r1.node().reconfigure(r1.config()).value();
    EXPECT_LT(in_ms(flow.run_for(100ms).longest_gap), 30);
    EXPECT_EQ(route_through(a, r1).trouble, "the gateway does not forward");
    EXPECT_EQ(share_of(r1, flow), 0);
    EXPECT_EQ(router_of(r1).messages_dropped, 0U);

    r1.stop();
    r1.settings().forwarding = true;
    r1.start();
    flow.run_for(500ms);
    expect_both_in_use();
}

TEST_P(TwoRouters, BothAreGoneForAWhile) {
    r1.kill();
    r2.kill();
    sim.run_for(5s);
    r2.start();
    EXPECT_LT(in_ms(flow.run_for(1s).longest_gap), 500);
}

TEST(Routing, ARouterThatStopsLosesNothingBetweenPlainEnds) {
    Scenario sim{two_nets()};
    Host& r1 = sim.add_router(forwarder());
    sim.add_router(forwarder());
    Host& a = sim.add_host(end_on(0, 2, without_extensions()));
    Flow flow{sim, a, sim.add_host(end_on(1, 2, without_extensions()))};
    EXPECT_GT(share_of(r1, flow), 0.25);

    r1.stop();
    EXPECT_GT(flow.run_for(200ms).mbit, 90);
}

TEST(Routing, WhatTheOnlyRouterLosesIsSentAgain) {
    Scenario sim{two_nets()};
    Host& router = sim.add_router(kernel_router());
    Host& a = sim.add_host(end_on(0));
    Host& b = sim.add_host(end_on(1));
    sim.acquaint(a, b);
    const Trap& puts = router.drop(Kind::put, 2);
    const Trap& data = router.drop(Kind::data);

    EXPECT_TRUE(sim.await(sim.send(a, b)).ok());
    EXPECT_TRUE(sim.await(sim.fetch(a, b)).ok());
    EXPECT_EQ(puts.caught() + data.caught(), 3U);
    EXPECT_EQ(a.statistics().link_resets, 0U);
}

TEST(Routing, GatewaysArePingedWhileIdleAndASilentOneIsGivenUp) {
    Scenario sim{two_nets()};
    Host& router = sim.add_router(kernel_router());
    Host& a = sim.add_host(
        end_on(0, 1, {.config = {.alive_router_check_interval = 10s, .router_ping_timeout = 5s}}));
    sim.run_for(5s);
    const std::uint64_t pings = a.statistics().sent(Kind::ping);
    sim.run_for(100s);
    EXPECT_GE(a.statistics().sent(Kind::ping) - pings, 10U);
    EXPECT_LE(a.statistics().sent(Kind::ping) - pings, 13U);

    router.freeze();
    sim.run_for(16s);
    EXPECT_EQ(route_through(a, router).state, PathState::down);
    router.thaw();
    sim.run_for(1s);
    EXPECT_EQ(route_through(a, router).state, PathState::up);
    a.stop();
}

TEST(Routing, AnIdleClientHearsOfALostFarSideAndOneHopMeansThatNidsMustBeListed) {
    for (const std::uint8_t hops : {std::uint8_t{1}, std::uint8_t{2}}) {
        Scenario sim{two_nets()};
        const Host& router = sim.add_router(forwarder());
        HostSpec client = end_on(0, 1, without_extensions());
        client.config.routes[0].hops = hops;
        const Host& a = sim.add_host(client);
        sim.run_for(20s);

        router.port(1).set_carrier(false);
        sim.run_for(20ms);
        EXPECT_EQ(route_through(a, router).state, PathState::down);
        router.port(1).set_present(false);
        sim.run_for(20ms);
        EXPECT_EQ(route_through(a, router).state, hops == 1 ? PathState::down : PathState::up);
    }
}

TEST(Routing, APeerOnASharedNetIsReachedThroughAGatewayOnlyWhileThatNetFails) {
    Layout layout = two_nets();
    layout.rails.push_back({.rate = 100_mbit, .net = third_net});
    Scenario sim{layout};
    const Host& router = sim.add_router(forwarder({.rails = {0, 1}}));
    const auto also_on_rail_2 = [](HostSpec spec) {
        spec.rails.push_back(2);
        return spec;
    };
    Host& a = sim.add_host(also_on_rail_2(end_on(0)));
    Flow flow{sim, a, sim.add_host(also_on_rail_2(end_on(1)))};
    flow.run_for(100ms);
    EXPECT_EQ(share_of(router, flow), 0);

    a.port(2).set_carrier(false);
    EXPECT_GT(share_of(router, flow), 0.9);
    a.port(2).set_carrier(true);
    flow.run_for(200ms);
    EXPECT_EQ(share_of(router, flow), 0);
}

TEST(Routing, ANodeStopsWhileItsGatewayIsGone) {
    Scenario sim{two_nets()};
    sim.add_router(forwarder()).port(0).blackhole();
    Host& a = sim.add_host(end_on(0));
    const Operation& put = sim.send(a, sim.add_host(end_on(1)));
    sim.run_for(1s);

    a.stop();
    EXPECT_EQ(put.ending(), not_carried_out(Errc::shut_down));
}

/// Two rails on each side.
class MultiRailGateway : public testing::Test {
public:
    Host& add_end(bool is_near, HostSpec spec = {}) {
        spec.rails = is_near ? std::vector{0U, 1U} : std::vector{2U, 3U};
        spec.config.routes = {route_to(is_near ? far_net : near_net, layout, spec.rails[0], 1)};
        return sim.add_host(spec);
    }

    Layout layout{.rails = {{.rate = 100_mbit, .net = near_net},
                            {.rate = 100_mbit, .net = near_net},
                            {.rate = 100_mbit, .net = far_net},
                            {.rate = 100_mbit, .net = far_net}}};
    Scenario sim{layout};
    Host& router = sim.add_router(forwarder());
};

TEST_F(MultiRailGateway, ItsRailsAddUpAndAnyOneMayFail) {
    Host& a = add_end(true);
    Flow flow{sim, a, add_end(false), 32_KiB};
    flow.run_for(200ms);
    for (unsigned rail = 0; rail < 4; ++rail) {
        EXPECT_GT(flow.run_for(200ms).mbit, 0.9 * 200) << rail;
        sim.rail(rail).blackhole();
        EXPECT_LT(in_ms(flow.run_for(300ms).longest_gap), 100) << rail;
        EXPECT_EQ(route_through(a, router).state, PathState::up);
        sim.rail(rail).repair();
        flow.run_for(600ms);
    }
}

TEST_F(MultiRailGateway, OneOfMyPortsIsNotTheRouter) {
    Host& a = add_end(true, {.config = {.discovery = false}});
    a.node().add_peer(router.home_address()).value();
    Flow flow{sim, a, add_end(false), 32_KiB};
    flow.run_for(100ms);

    a.port(0).set_carrier(false);
    for (int look = 0; look < 20; ++look) {
        EXPECT_GT(flow.run_for(50ms).mbit, 50);
        EXPECT_EQ(route_through(a, router).state, PathState::up);
    }
}

TEST_F(MultiRailGateway, TheLastRouterTakesAnotherNidIfTheNamedOneIsDown) {
    Host& b = add_end(false);
    sim.run_for(100ms);
    b.port(2).set_carrier(false);
    Host& a = add_end(true);

    EXPECT_TRUE(sim.await(sim.send(a, b)).ok());
}

TEST_F(MultiRailGateway, APeerFromBeforeMultiRailSeesOneSource) {
    Host& a = add_end(true);
    Host& b = add_end(false, {.config = {.multi_rail = false, .extensions = false}});
    for (int round = 0; round < 8; ++round) sim.send(a, b, 256_KiB);
    sim.settle();

    EXPECT_EQ(std::ranges::count_if(b.status().peers,
                                    [&](const auto& peer) { return a.has_had(peer.address.nids[0]); }),
              1);
}

}  // namespace
}  // namespace railyard::sim

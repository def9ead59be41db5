// Routes, gateways and routers, in simulated time: no figure here depends on the machine.
#include "tests/engine/scenario.hpp"
#include "tests/sim/flow.hpp"

namespace railyard::sim {
namespace {

constexpr Net near_net{2, 0};
constexpr Net far_net{2, 1};
constexpr Net third_net{2, 2};
/// So that what a node does not read stays in the router.
constexpr DriverSpec tight_sockets{.connection = {.buffer = 16_KiB}};

/// Rail 0 is the near net, and rail 1 the far one.
Layout two_nets(Rate near = 100_mbit, Rate far = 100_mbit) {
    return {.rails = {{.rate = near, .net = near_net}, {.rate = far, .net = far_net}}};
}

/// A host on one side of two_nets(), with a route through each of the first routers.
HostSpec end_on(unsigned rail, unsigned routers = 1, HostSpec spec = {}) {
    spec.rails = {rail};
    for (unsigned router = 1; router <= routers; ++router)
        spec.config.routes.push_back(route_to(rail == 0 ? far_net : near_net, two_nets(), rail, router));
    return spec;
}

HostSpec forwarder(HostSpec spec = {}) {
    spec.config.forwarding = true;
    return spec;
}

HostSpec without_extensions() { return {.config = {.extensions = false}}; }
/// What a kernel does: it knows no extension, and holds each sender to its credits.
HostSpec kernel_router() { return forwarder({.config = {.extensions = false, .peer_buffer_credits = 8}}); }

RouterStatus router_of(const Host& host) { return host.status().router; }

RouteStatus route_through(const Host& host, const Host& gateway) {
    for (const RouteStatus& route : host.status().routes) {
        if (gateway.has_had(route.gateway.nid)) return route;
    }
    throw std::logic_error{"there is no such route"};
}

/// The share of a flow that passes through the router in the next while.
double share_of(const Host& router, Flow& flow, Duration time = 100ms) {
    const Bytes forwarded = router_of(router).bytes_forwarded;
    const Bytes delivered = flow.delivered();
    flow.run_for(time);
    return static_cast<double>((router_of(router).bytes_forwarded - forwarded).count()) /
           static_cast<double>((flow.delivered() - delivered).count());
}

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

// Selection and health, in simulated time: no figure here depends on the machine.
#include "tests/engine/scenario.hpp"
#include "tests/sim/flow.hpp"

namespace railyard::sim {
namespace {

/// A flow over two rails of 200 Mbit/s that has come up to speed.
class Running : public testing::Test {
public:
    Running() { flow.run_for(100ms); }

    Scenario sim{{.rails = {{200_mbit}, {200_mbit}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Flow flow{sim, a, b};
};

TEST(Health, AnswersDoNotFollowAPathThatOnlyLooksSound) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    sim.acquaint(b, a);
    sim.rail(0).blackhole();
    sim.await(Scenario::send(a, b, 512_KiB));
    sim.run_for(500ms);

    // With no work of its own, b never learns that rail 0 is silent, and it doubts rail 1 after each break.
    for (int round = 0; round < 4; ++round) {
        a.port(1).break_links();
        const TimePoint start = sim.now();
        // A refusal, like an atomic's old value, cannot ride on the answer to a probe.
        EXPECT_EQ(sim.await(a.put(b)).error, Errc::no_match);
        EXPECT_LT(in_ms(sim.now() - start), 20);
        EXPECT_EQ(b.path(a, 0).state, PathState::up);
    }
}

TEST(Selection, UnequalRailsAddUp) {
    for (const bool knows_speed : {true, false}) {
        for (const Rate slow : {1_gbit, 250_mbit, 100_mbit}) {
            Scenario sim{{.rails = {{slow}, {1_gbit}}}};
            Host& a = sim.add_host({.driver = {.knows_speed = knows_speed}});
            Host& b = sim.add_host();
            Flow flow{sim, a, b};
            flow.run_for(100ms);

            const double sum = (slow + 1_gbit).bits_per_second() / 1e6;
            EXPECT_GT(flow.run_for(100ms).mbit, 0.95 * sum) << knows_speed;
        }
    }
}

TEST(Selection, ANearAndAFarRailAddUp) {
    constexpr Rate rate = 200_mbit;
    Scenario sim{{.rails = {{rate, 500us}, {rate, 40ms}}}};
    const HostSpec large_sockets{.driver = {.connection = {.buffer = 8_MiB}}};
    Host& a = sim.add_host(large_sockets);
    Host& b = sim.add_host(large_sockets);
    Flow flow{sim, a, b, 64_KiB, 256};
    flow.run_for(2s);

    const double percent = 100 * flow.run_for(2s).mbit * 1e6 / (rate + rate).bits_per_second();

    RecordProperty("percent_of_limit", fmt::format("{:.1f}", percent));
    EXPECT_GT(percent, 90);
}

TEST(Selection, ARepairedRailIsUsedAgainUnderALightLoad) {
    Scenario sim{{.rails = {{10_gbit}, {1_gbit}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const auto trickle = [&](int count) {
        const Bytes before = a.port(0).sent();
        for (int sent = 0; sent < count; ++sent) {
            sim.await(Scenario::send(a, b, 16_KiB));
            sim.run_for(2ms);
        }
        return (a.port(0).sent() - before).count() / (16_KiB).count();
    };
    sim.acquaint(a, b);
    sim.rail(0).blackhole();
    trickle(10);
    sim.rail(0).repair();

    trickle(1000);

    EXPECT_EQ(trickle(20), 20U);
}

TEST(Selection, TwoCardsOnOneSubnetAddUp) {
    Scenario sim{{.one_subnet = true}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Flow flow{sim, a, b};
    flow.run_for(50ms);

    EXPECT_GT(flow.run_for(100ms).mbit, 0.9 * 2000);
}

TEST(Selection, TenCardsOnOneSubnetMake64PathsThatUseThemAll) {
    Scenario sim{{.rails = std::vector<RailSpec>(10), .one_subnet = true}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);

    const std::vector<PathStatus> paths = a.node().status().peers.at(0).paths;
    EXPECT_EQ(paths.size(), 64U);
    for (const InterfaceStatus& interface : a.node().status().interfaces) {
        EXPECT_GE(std::ranges::count(paths, interface.name, &PathStatus::interface), 6);
    }
}

TEST(Selection, TransfersFinishInTurnAndSlowRailsAreNotBlamedForThem) {
    Scenario sim{{.rails = {{.rate = 50_mbit}, {.rate = 50_mbit}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const TimePoint start = sim.now();
    const Operation& first = Scenario::send(a, b, 2_MiB);
    for (int more = 0; more < 7; ++more) Scenario::send(a, b, 2_MiB);

    sim.await(first);
    EXPECT_LT(in_ms(sim.now() - start), in_ms(4_MiB / 100_mbit));
    sim.settle();
    EXPECT_EQ(a.node().status().counters.paths_blamed, 0U);
}

TEST(Selection, OneLargeMessageUsesAllRails) {
    for (const auto submit : {Scenario::send, Scenario::fetch}) {
        Scenario sim{{.rails = {{}, {}, {}, {}}}};
        Host& a = sim.add_host();
        Host& b = sim.add_host();

        const Operation& operation = submit(a, b, 32_MiB);
        sim.settle();

        EXPECT_LT(in_ms(operation.duration()), 1.1 * in_ms(32_MiB / 4_gbit));
    }
}

TEST(Selection, ASmallMessageTakesTheQuickestRail) {
    Scenario sim{{.rails = {{.delay = 2ms}, {.delay = 20us}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);

    for (int i = 0; i < 20; ++i) {
        const Operation& put = Scenario::send(a, b, 8_B);
        sim.await(put);
        EXPECT_LT(in_ms(put.duration()), 0.2);
    }
}

class Failover : public testing::TestWithParam<unsigned> {
public:
    Failover() { flow.run_for(50ms); }

    void expect_gap_within(Duration longest) {
        EXPECT_LT(in_ms(flow.run_for(60ms).longest_gap), in_ms(longest));
        EXPECT_GT(flow.run_for(100ms).mbit, 930);
        EXPECT_NE(a.path(b, rail).state, PathState::up);
        EXPECT_EQ(a.path(b, 1 - rail).changes.size(), 1U);
    }

    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Flow flow{sim, a, b};
    unsigned rail = GetParam();
};

INSTANTIATE_TEST_SUITE_P(Rail, Failover, testing::Values(0U, 1U));

TEST_P(Failover, TheSenderLosesCarrier) {
    a.port(rail).set_carrier(false);
    expect_gap_within(15ms);
}

TEST_P(Failover, TheReceiverLosesCarrier) {
    b.port(rail).set_carrier(false);
    expect_gap_within(15ms);
    EXPECT_GT(b.statistics().sent(Kind::notice), 0U);
}

TEST_P(Failover, TheRailBecomesABlackhole) {
    sim.rail(rail).blackhole();
    expect_gap_within(40ms);
}

TEST_P(Failover, TheRailLosesOnlyWhatComesBack) {
    a.port(rail).blackhole();
    expect_gap_within(40ms);
}

TEST_F(Running, ARepairedRailCarriesItsShareWithinASecond) {
    for (const Duration outage : {100ms, 3000ms}) {
        sim.rail(0).blackhole();
        flow.run_for(outage);

        sim.rail(0).repair();
        flow.run_for(1s);

        EXPECT_GT(flow.run_for(100ms).mbit, 380) << in_ms(outage);
    }
}

TEST_F(Running, AFlappingRailCostsLittle) {
    for (const bool is_silent : {false, true}) {
        const Bytes before = flow.delivered();
        for (int flap = 0; flap < 10; ++flap) {
            is_silent ? sim.rail(1).blackhole() : a.port(1).set_carrier(false);
            flow.run_for(100ms);
            sim.rail(1).repair();
            flow.run_for(100ms);
        }
        EXPECT_GT(flow.delivered() - before, 200_mbit * 0.85 * 2s) << is_silent;
    }
}

TEST_F(Running, ASlowedRailDoesNotHoldTheOtherUpAndIsUsedAgain) {
    sim.rail(0).slow_to(2_mbit);
    EXPECT_GT(flow.run_for(2s).mbit, 0.85 * 200);

    sim.rail(0).repair();
    flow.run_for(2s);

    EXPECT_GT(flow.run_for(200ms).mbit, 380);
}

TEST_F(Running, TheLastRailIsNeverGivenUp) {
    sim.rail(0).blackhole();
    sim.rail(1).blackhole();
    flow.run_for(3s);

    sim.rail(0).repair();

    EXPECT_LT(in_ms(flow.run_for(1500ms).longest_gap), 1100);
}

TEST_F(Running, BusyPathsGetNoProbes) {
    const std::uint64_t probes = a.counters().probes_sent + b.counters().probes_sent;

    flow.run_for(2s);

    EXPECT_EQ(a.counters().probes_sent + b.counters().probes_sent, probes);
}

TEST_F(Running, BusyIsNotBroken) {
    for (int spell = 0; spell < 3; ++spell) {
        b.freeze();
        flow.run_for(5s);
        b.thaw();
        EXPECT_GT(flow.run_for(200ms).mbit, 380);
    }

    EXPECT_EQ(a.counters().paths_blamed + b.counters().paths_blamed, 0U);
    EXPECT_EQ(a.counters().copies_sent, 0U);
}

TEST(Health, ALostRequestDoesNotWaitOnARateThatLossHasLowered) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.await(Scenario::send(a, b, 1_B));
    b.drop(Kind::progress);
    a.drop(Kind::get);
    Scenario::send(a, b, 1_B);
    sim.run_for(5us);

    const Operation& get = Scenario::fetch(a, b, 1_MiB);

    EXPECT_TRUE(sim.await(get).ok());
    EXPECT_LT(in_ms(get.duration()), 5000);
}

TEST(Health, IdlePathsGetNoProbes) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    const std::uint64_t sent = a.statistics().sent() + b.statistics().sent();

    sim.rail(0).blackhole();
    sim.run_for(80s);

    EXPECT_EQ(a.statistics().sent() + b.statistics().sent(), sent);
}

/// A server that takes one peer for a crowd, and knows four.
class Crowded : public testing::Test {
public:
    Crowded() {
        for (int client = 0; client < 3; ++client) sim.acquaint(sim.add_host(), server);
        sim.acquaint(last, server);
    }

    Scenario sim;
    Host& server = sim.add_host({.limits = {.crowd = 1}});
    Host& last = sim.add_host();
};

TEST_F(Crowded, AnIdlePeerIsCalledLateAndOnOnePath) {
    const auto pings = last.statistics().sent(Kind::ping);
    sim.run_for(700s);
    EXPECT_EQ(last.statistics().sent(Kind::ping), pings);

    const auto heard = last.counters().messages_received;
    sim.run_for(300s);
    EXPECT_EQ(last.counters().messages_received - heard, 2U) << "a probe and a ping, or their answers";
}

TEST_F(Crowded, APeerThatVanishesIsStillForgotten) {
    for (const unsigned rail : {0U, 1U}) last.port(rail).set_carrier(false);
    last.kill();
    sim.run_for(700s);
    EXPECT_EQ(server.status().peers.size(), 4U);
    sim.run_for(300s);
    EXPECT_EQ(server.status().peers.size(), 3U);
}

TEST_F(Crowded, OneDeadRailDoesNotEndAnIdlePeer) {
    for (const unsigned rail : {0U, 1U}) {
        sim.rail(rail).blackhole();
        sim.run_for(1000s);
        sim.rail(rail).repair();
        EXPECT_EQ(server.status().peers.size(), 4U);
    }
}

TEST_F(Crowded, AFailedRailIsTriedRarelyButComesBack) {
    sim.rail(0).slow_to(20_mbit);
    sim.rail(1).slow_to(20_mbit);
    Flow flow{sim, last, server, 64_KiB, 8};
    flow.run_for(200ms);
    sim.rail(0).blackhole();
    flow.run_for(2s);

    const std::uint64_t dials = last.statistics().dials;
    flow.run_for(2s);
    EXPECT_LE(last.statistics().dials - dials, 3U);

    sim.rail(0).repair();
    flow.run_for(2s);
    EXPECT_EQ(last.path(server, 0).state, PathState::up);
}

TEST(SlowRail, AMessageThatTakesAMinuteIsSentOnce) {
    constexpr Rate crawl = Rate::from_bits_per_second(128e3);
    for (const Layout& layout : {Layout{{{.rate = crawl}}}, Layout{{{.rate = crawl}, {.rate = crawl}}}}) {
        Scenario sim{layout};
        Host& a = sim.add_host();
        Host& b = sim.add_host();
        sim.await(Scenario::send(a, b, 1_B));
        b.post({.size = 1_MiB});

        EXPECT_EQ(sim.await(a.put(b, {.size = 1_MiB, .timeout = 70s})).outcome, Outcome::done);
        EXPECT_EQ(a.counters().copies_sent, 0U);
    }
}

TEST(SlowRail, OneThatWasFastStillDeliversALongMessage) {
    Scenario sim{{.rails = {{.delay = 1ms}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    sim.rail(0).slow_to(Rate::from_bits_per_second(128e3));
    b.post({.size = 1_MiB});

    EXPECT_EQ(sim.await(a.put(b, {.size = 1_MiB, .timeout = 200s})).outcome, Outcome::done);
}

TEST(DriverWithoutQuery, ALongMessageIsNotTakenForSilence) {
    Scenario sim;
    Host& a = sim.add_host({.rails = {0}, .driver = {.answers_queries = false}});
    Host& b = sim.add_host({.rails = {0}});
    sim.rail(0).slow_to(20_mbit);

    const Operation& get = Scenario::fetch(a, b, 1_MiB);
    sim.await(get);

    EXPECT_EQ(get.ending(), "done");
    EXPECT_GT(in_ms(get.duration()), 400);
    EXPECT_EQ(a.counters().paths_blamed, 0U);
}

}  // namespace
}  // namespace railyard::sim

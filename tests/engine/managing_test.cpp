// Changes to a node while it runs, and faults injected into it. The checker watches every message meanwhile.
#include <gmock/gmock.h>

#include "tests/engine/scenario.hpp"
#include "tests/sim/flow.hpp"

namespace railyard::sim {
namespace {

using testing::HasSubstr;

class Managed : public testing::Test {
public:
    Managed() { flow.run_for(100ms); }

    /// What a rail's cables carry, both ways, while the flow runs for a while.
    Bytes carried_by(unsigned rail) {
        const Bytes before = a.port(rail).sent() + b.port(rail).sent();
        flow.run_for(100ms);
        return a.port(rail).sent() + b.port(rail).sent() - before;
    }
    static std::string name_of(Host& host, unsigned rail) {
        return host.config().nets[0].interfaces[rail].name;
    }
    static Config without(Host& host, unsigned rail) {
        Config config = host.config();
        config.nets[0].interfaces.erase(config.nets[0].interfaces.begin() + rail);
        return config;
    }

    Scenario sim{{.rails = {{200_mbit}, {200_mbit}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Flow flow{sim, a, b};
};

TEST_F(Managed, EitherEndRemovesAndAddsEitherRailUnderLoad) {
    for (Host* host : {&a, &b}) {
        for (const unsigned rail : {1U, 0U}) {
            host->node().reconfigure(without(*host, rail)).value();
            EXPECT_LT(in_ms(flow.run_for(300ms).longest_gap), 15);
            EXPECT_EQ(host->status().interfaces.size(), 1U);
            EXPECT_EQ(host->node().address().nids, std::vector{host->port(1 - rail).nid()});
            EXPECT_LT(carried_by(rail), 4_KiB);

            host->node().reconfigure(host->config()).value();
            flow.run_for(600ms);
            EXPECT_GT(flow.run_for(100ms).mbit, 360) << host->name() << rail;
        }
    }
}

TEST_F(Managed, ARailMayComeBackWhileItIsStillLeaving) {
    a.node().reconfigure(without(a, 1)).value();
    flow.run_for(1ms);
    a.node().reconfigure(a.config()).value();
    flow.run_for(600ms);

    EXPECT_GT(flow.run_for(100ms).mbit, 360);
}

TEST_F(Managed, ADrainedRailStaysEmptyAtEitherEndUntilItIsResumed) {
    for (Host* host : {&a, &b}) {
        host->node().drain(name_of(*host, 0)).value();
        EXPECT_LT(in_ms(flow.run_for(1s).longest_gap), 15);
        EXPECT_LT(carried_by(0), 4_KiB);
        EXPECT_EQ(host->status().interfaces[0].state, InterfaceState::drained);
        EXPECT_THAT(host->node().drain(name_of(*host, 1)).error().cause, HasSubstr("last"));

        host->node().drain(name_of(*host, 0), false).value();
        flow.run_for(600ms);
        EXPECT_GT(carried_by(0), 2_MiB);
    }
}

TEST_F(Managed, AConfigThatCannotApplyChangesNothing) {
    Config with_missing = without(a, 0);
    with_missing.nets[0].interfaces.push_back({"absent0"});
    Config with_other_pid = without(a, 0);
    with_other_pid.pid = Pid{7001};
    Config with_other_tunable = without(a, 0);
    with_other_tunable.nets[0].tunables.push_back({"nonsense", std::int64_t{1}});

    for (const Config& config : {with_missing, with_other_pid, with_other_tunable, Config{}}) {
        EXPECT_FALSE(a.node().reconfigure(config));
        EXPECT_EQ(a.node().config().nets[0].interfaces.size(), 2U);
        EXPECT_EQ(a.status().interfaces.size(), 2U);
        EXPECT_GT(flow.run_for(200ms).mbit, 380);
    }
}

TEST_F(Managed, ARuleSteersRunningTrafficAndSaysSo) {
    Config config = a.config();
    config.udsp.push_back({.src = a.port(1).nid().to_string()});
    a.node().reconfigure(config).value();
    flow.run_for(50ms);

    EXPECT_LT(carried_by(0), 4_KiB);
    EXPECT_THAT(a.path(b, 0).idle_because, HasSubstr("policy"));
    EXPECT_EQ(a.path(b, 1).idle_because, "");
}

TEST_F(Managed, EachFaultMovesTheTrafficAndEndsByItself) {
    const std::string rail = name_of(a, 1);
    for (const Fault& fault :
         {Fault{.kind = FaultKind::drop, .interface = rail, .lasts = 500ms},
          Fault{.kind = FaultKind::drop, .peer = b.port(1).nid(), .lasts = 500ms},
          Fault{.kind = FaultKind::down, .interface = rail, .lasts = 500ms},
          Fault{.kind = FaultKind::delay, .interface = rail, .delay = 400ms, .lasts = 500ms}}) {
        a.node().inject(fault).value();
        EXPECT_LT(in_ms(flow.run_for(200ms).longest_gap), 50) << describe(fault.kind);
        EXPECT_LT(carried_by(1), 4_KiB) << describe(fault.kind);
        EXPECT_EQ(a.status().faults.at(0).lasts, 200ms);
        EXPECT_EQ(a.status().interfaces[1].state == InterfaceState::down, fault.kind == FaultKind::down);

        flow.run_for(2s);
        EXPECT_TRUE(a.status().faults.empty());
        EXPECT_GT(carried_by(1), 2_MiB) << describe(fault.kind);
    }
}

TEST_F(Managed, ADelayedMessageIsNotSentFromAnAddressThatIsGone) {
    a.node()
        .inject({.kind = FaultKind::delay, .interface = name_of(a, 1), .delay = 20ms, .lasts = 100ms})
        .value();
    flow.run_for(15ms);
    a.port(1).renumber(101);
    flow.run_for(1s);

    EXPECT_GT(carried_by(1), 2_MiB);
}

TEST_F(Managed, LossOnEveryRailCostsOnlyCopies) {
    b.node().inject({.share = 0.05}).value();
    EXPECT_GT(flow.run_for(1s).mbit, 0);
    EXPECT_GT(a.counters().copies_sent, 0U);

    b.node().end_faults();
    flow.run_for(1s);
    EXPECT_GT(flow.run_for(100ms).mbit, 360);
}

TEST_F(Managed, FaultsThatMakeNoSenseAreRefused) {
    for (const Fault& fault :
         {Fault{.interface = "absent0"}, Fault{.share = 0}, Fault{.share = 2}, Fault{.lasts = 0s},
          Fault{.lasts = 25h}, Fault{.delay = 1s}, Fault{.kind = FaultKind::delay},
          Fault{.kind = FaultKind::down, .share = 0.5}}) {
        EXPECT_EQ(a.node().inject(fault).error().code, Errc::invalid_argument);
    }
    EXPECT_TRUE(a.status().faults.empty());
}

TEST(ManagedPeers, OneThatIsNoLongerConfiguredIsForgotten) {
    Scenario sim;
    Host& a = sim.add_host();
    Config config = a.config();
    config.peers.push_back({{"198.18.0.7@tcp", "198.18.1.7@tcp"}});
    a.node().reconfigure(config).value();
    sim.run_for(10s);
    EXPECT_EQ(a.status().peers.at(0).address.nids.size(), 2U);

    config.peers[0].nids.pop_back();
    a.node().reconfigure(config).value();
    EXPECT_EQ(a.status().peers.at(0).address.nids.size(), 1U);
    a.node().reconfigure(a.config()).value();
    EXPECT_TRUE(a.status().peers.empty());
}

TEST(ManagedPeers, OneThatIsForgottenWhileItsCreditIsOutGetsNoSecondOne) {
    Scenario sim{{.rails = {{}}}};
    Host& kernel = sim.add_host({.config = {.extensions = false, .discovery = false}});
    Host& b = sim.add_host({.driver = {.peer_credits = 1, .completion_time = 50ms}});
    Config with_peer = b.config();
    with_peer.peers.push_back({.nids = {kernel.id().nid.to_string()}});
    ASSERT_TRUE(b.reconfigure(with_peer));
    sim.await(Scenario::fetch(kernel, b));

    ASSERT_TRUE(b.reconfigure(b.config()));

    EXPECT_TRUE(sim.await(Scenario::fetch(kernel, b)).ok());  // The driver counts the credits.
}

TEST(ManagedPeers, ALeavingRailAnswersFromItsNewAddress) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    Config without_rail1 = b.config();
    without_rail1.nets[0].interfaces.pop_back();
    ASSERT_TRUE(b.reconfigure(without_rail1));

    b.port(1).renumber(102);
    sim.run_for(1ms);

    EXPECT_TRUE(a.node().ping(b.id(1), 100ms));  // The driver checks each message's source.
}

TEST(ManagedPeers, AKernelPeerLosesNothingWhenARailIsRemoved) {
    Scenario sim{{.rails = {{200_mbit}, {200_mbit}}}};
    Host& a = sim.add_host();
    Host& kernel = sim.add_host({.config = {.extensions = false}});
    Flow out{sim, a, kernel};
    out.run_for(100ms);
    EXPECT_LT(a.status().interfaces[1].credit_limit - a.status().interfaces[1].most_credits_in_use,
              a.status().interfaces[1].credit_limit);

    Config config = a.config();
    config.nets[0].interfaces.pop_back();
    a.node().reconfigure(config).value();
    EXPECT_LT(in_ms(out.run_for(1s).longest_gap), 50);
    EXPECT_EQ(kernel.status().peers.at(0).address.nids.size(), 1U);
}

}  // namespace
}  // namespace railyard::sim

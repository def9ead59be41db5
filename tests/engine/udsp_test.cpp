// The selection policy at work, in simulated time.
#include <cmath>
#include <set>

#include "tests/engine/scenario.hpp"
#include "tests/sim/flow.hpp"

namespace railyard::sim {
namespace {

/// A flow from a, which has the rules, to b.
class Steered {
public:
    Steered(std::vector<UdspConfig> rules, const Layout& layout)
        : sim{layout}, a{sim.add_host({.config = {.udsp = std::move(rules)}})} {
        flow.run_for(50ms);
    }

    /// The paths that carry payload in the next 50 ms, each as its two rails: "01" is from rail 0 to rail 1.
    std::string busy_paths() {
        const std::vector<PathStatus> before = a.status().peers.at(0).paths;
        flow.run_for(50ms);
        std::set<std::string> busy;
        const std::vector<PathStatus> after = a.status().peers.at(0).paths;
        for (std::size_t at = 0; at < after.size(); ++at) {
            if (after[at].sent == before.at(at).sent) continue;
            busy.insert(after[at].interface.back() + std::to_string(after[at].remote.address()[2]));
        }
        std::string text;
        for (const std::string& path : busy) text += (text.empty() ? "" : " ") + path;
        return text;
    }

    Scenario sim;
    Host& a;
    Host& b = sim.add_host();
    Flow flow{sim, a, b};
};

Layout slow_rails(std::size_t count, bool one_subnet = false) {
    return {.rails = std::vector<RailSpec>(count, {200_mbit}), .one_subnet = one_subnet};
}

TEST(Udsp, EachKindOfRuleChoosesItsPaths) {
    EXPECT_EQ((Steered{{{.src = "198.18.[1-2].*@tcp"}}, slow_rails(3)}.busy_paths()), "11 22");
    EXPECT_EQ((Steered{{{.dst = "198.18.[0-2/2].2@tcp"}}, slow_rails(3)}.busy_paths()), "00 22");
    EXPECT_EQ((Steered{{{.dst = "198.18.0.99@tcp"}}, slow_rails(3)}.busy_paths()), "00 11 22");
    EXPECT_EQ(
        (Steered{{{.src = "198.18.0.1@tcp", .dst = "198.18.1.2@tcp"}}, slow_rails(2, true)}.busy_paths()),
        "01");
}

TEST(Udsp, HealthOverridesEachPreferenceInTurnAndTrafficReturns) {
    Layout layout = slow_rails(3);
    layout.rails[2].net.number = 1;
    Steered steered{{{.src = "tcp1"}, {.dst = "198.18.1.*@tcp"}}, layout};
    EXPECT_EQ(steered.busy_paths(), "22");
    for (const auto& [rail, next] : {std::pair{2U, "11"}, {1U, "00"}}) {
        steered.sim.rail(rail).blackhole();
        EXPECT_LT(in_ms(steered.flow.run_for(300ms).longest_gap), 40);
        EXPECT_EQ(steered.busy_paths(), next);
    }
    for (const auto& [rail, next] : {std::pair{1U, "11"}, {2U, "22"}}) {
        steered.sim.rail(rail).repair();
        steered.flow.run_for(1s);
        EXPECT_EQ(steered.busy_paths(), next);
    }
}

TEST(Udsp, APathThatHasLongBeenIdleTakesOverAtOnce) {
    Steered steered{{{.src = "198.18.1.1@tcp"}}, {.rails = {{20_mbit}, {20_mbit}}}};
    steered.flow.run_for(2s);
    steered.a.port(1).set_carrier(false);
    EXPECT_LT(in_ms(steered.flow.run_for(200ms).longest_gap), 2 * in_ms(64_KiB / 20_mbit) + 5);
    EXPECT_EQ(steered.busy_paths(), "00");
}

TEST(Udsp, APreferredPairIsAmongThePathsThatTheLimitLeaves) {
    for (const char* rail : {"0", "3", "6", "9"}) {
        const UdspConfig rule{.src = "198.18.1.1@tcp", .dst = std::string{"198.18."} + rail + ".2@tcp"};
        EXPECT_EQ((Steered{{rule}, slow_rails(10, true)}.busy_paths()), std::string{"1"} + rail);
    }
}

TEST(Udsp, RulesChooseTheOneSourceForAPeerWithoutMultiRail) {
    Scenario sim{slow_rails(2, true)};
    Host& a = sim.add_host({.config = {.udsp = {{.src = "198.18.1.1@tcp"}}}});
    Host& b = sim.add_host({.config = {.multi_rail = false, .extensions = false}, .rails = {0}});
    sim.acquaint(a, b);
    EXPECT_EQ(a.port(0).sent(), 0_B);
    EXPECT_GT(a.port(1).sent(), 1_MiB);
}

TEST(Udsp, EachServerIsReachedThroughItsOwnRouterWhileThatWorks) {
    const Layout layout{.rails = {{.rate = 100_mbit, .net = {2, 0}}, {.rate = 100_mbit, .net = {2, 1}}}};
    const auto end_on = [&](unsigned rail, std::vector<UdspConfig> rules = {}) {
        const Net far = layout.rails[1 - rail].net;
        return HostSpec{.config = {.routes = {route_to(far, layout, rail, 1), route_to(far, layout, rail, 2)},
                                   .udsp = std::move(rules)},
                        .rails = {rail}};
    };
    Scenario sim{layout};
    Host& first = sim.add_router({.config = {.forwarding = true}});
    Host& second = sim.add_router({.config = {.forwarding = true}});
    // The second is named by its NID on the far side.
    Host& client =
        sim.add_host(end_on(0, {{.dst = "198.18.1.[0-98/2]@tcp1", .rte = first.id(0).to_string()},
                                {.dst = "198.18.1.[1-99/2]@tcp1", .rte = second.id(1).to_string()}}));
    Host& even = sim.add_host(end_on(1));
    Host& odd = sim.add_host(end_on(1));
    const auto share_of_first = [&](Host& server) {
        const auto forwarded = [](const Host& router) { return router.status().router.bytes_forwarded; };
        Flow flow{sim, client, server, 32_KiB, 8};
        flow.run_for(1s);
        const std::array before{forwarded(first), forwarded(second)};
        flow.run_for(100ms);
        const Bytes by_first = forwarded(first) - before[0];
        return std::lround(100.0 * static_cast<double>(by_first.count()) /
                           static_cast<double>((by_first + forwarded(second) - before[1]).count()));
    };
    EXPECT_EQ(share_of_first(even), 100);
    EXPECT_EQ(share_of_first(odd), 0);
    first.port(1).set_carrier(false);
    EXPECT_EQ(share_of_first(even), 0);
    first.port(1).set_carrier(true);
    EXPECT_EQ(share_of_first(even), 100);
}

}  // namespace
}  // namespace railyard::sim

// The simulation itself: it replays, and its checker notices.
#include <algorithm>

#include "tests/engine/scenario.hpp"
#include "tests/sim/random/run.hpp"

namespace railyard::sim {
namespace {

TEST(Simulation, ASeedReplaysExactly) {
    constexpr std::uint64_t step = 24;  // It meets runs of several scales.
    std::vector<std::uint64_t> hashes;
    for (std::uint64_t seed = 1; seed <= 12; ++seed) hashes.push_back(run_seed(Seed{seed * step}).trace_hash);

    // In another order, so that the heap differs too.
    for (std::uint64_t seed = 12; seed >= 1; --seed) {
        EXPECT_EQ(run_seed(Seed{seed * step}).trace_hash, hashes[seed - 1]) << "seed " << seed;
        EXPECT_EQ(std::ranges::count(hashes, hashes[seed - 1]), 1);
    }
}

/// Makes a PUT that is half received, lets `mischief` loose on it, and returns what the checker says.
std::string verdict_on(const std::function<void(Simulation&, Operation&, Posted&)>& mischief) {
    Simulation sim;
    Host& a = sim.add_host({.driver = {.connection = {.buffer = 32_KiB}}});
    Host& b = sim.add_host();
    Posted& sink = b.post({.size = 200_KiB});
    Operation& put = a.put(b, {.size = 200_KiB});
    sim.run_until([&] { return b.statistics().placed > 16_KiB; });
    mischief(sim, put, sink);
    std::string verdict;
    for (const std::string& violation : sim.finish()) verdict += violation + "\n";
    return verdict;
}

TEST(Simulation, TheCheckerNoticesWrongBytes) {
    const std::string verdict =
        verdict_on([](Simulation&, Operation& put, Posted&) { put.memory->refill(Content{1}); });

    EXPECT_NE(verdict.find("arrived with the wrong bytes"), std::string::npos) << verdict;
}

TEST(Simulation, TheCheckerNoticesAFalseEnding) {
    const std::string verdict = verdict_on([](Simulation& sim, Operation& put, Posted&) {
        sim.checker().observe(*put.owner, {.kind = EventKind::put_done,
                                           .outcome = Outcome::not_carried_out,
                                           .error = Errc::timed_out,
                                           .ticket = put.ticket,
                                           .user = put.id,
                                           .requested = put.request.size});
        sim.run_for(1s);
    });

    for (const char* objection : {"failed for no good reason", "the driver still holds its memory",
                                  "has an event after its final one", "reached its target after all"}) {
        EXPECT_NE(verdict.find(objection), std::string::npos) << objection << " is not in\n" << verdict;
    }
}

TEST(Simulation, MovesThatBothEndsHaveFollowedExcuseNoMissedDeadline) {
    Simulation sim{{.rails = {{}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    b.post({.uses = Post::unlimited});
    sim.await(a.put(b, {}));
    for (Host* host : {&a, &b}) {
        host->port(0).renumber(100 + host->number());
        sim.run_for(2s);
    }

    a.drop(Kind::put, Trap::all);
    sim.await(a.put(b, {.timeout = 20s, .is_sure = true}));

    EXPECT_EQ(sim.finish().size(), 1U);
}

}  // namespace
}  // namespace railyard::sim

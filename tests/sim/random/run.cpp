#include "tests/sim/random/run.hpp"

#include "tests/sim/random/faults.hpp"
#include "tests/sim/random/site.hpp"
#include "tests/sim/random/workload.hpp"

namespace railyard::sim {

namespace {

void play(Simulation& simulation, Random& random, Workload& workload) {
    Faults faults{simulation, random, workload};
    const unsigned fault_percent = random.pick({0U, 5U, 15U, 15U, 40U});
    const Duration longest_pause = random.pick<Duration>({1ms, 10ms, 100ms});
    for (Host* host : simulation.machines()) {
        if (fault_percent > 0) faults.delay_ports(*host);
        host->is_router() ? host->start() : workload.start(*host);
    }
    for (std::uint64_t steps = random.between(10, 100); steps > 0; --steps) {
        random.percent(fault_percent) ? faults.inject() : workload.step();
        if (random.percent(60)) faults.run_for(random.spread(5us, longest_pause));
    }
    faults.run_until_mended();
    simulation.settle();
    workload.exchange_all_round();
    simulation.settle();
    workload.wind_up();
}

std::map<std::string, std::uint64_t> tally(Simulation& simulation) {
    std::map<std::string, std::uint64_t> tally;
    for (const Operation& operation : simulation.checker().operations()) ++tally[operation.ending()];
    for (const Host& host : simulation.hosts()) {
        const Counters counters = host.counters();
        tally["copies sent"] += counters.copies_sent;
        tally["duplicates dropped"] += counters.duplicates_dropped;
        tally["requests deferred"] += counters.deferred;
        tally["paths blamed"] += counters.paths_blamed;
        const DriverStatistics& statistics = host.statistics();
        tally["slices sent"] += statistics.sent(Kind::slice) + statistics.sent(Kind::slice_get);
        tally["atomics sent"] += statistics.sent(Kind::atomic);
        tally["sources fenced"] += statistics.sources_fenced;
        tally["sinks fenced"] += statistics.sinks_fenced;
        tally["fetches served"] += statistics.fetches_served;
        tally["links reset"] += statistics.link_resets;
    }
    for (const Host* host : simulation.machines()) {
        const RouterStatus router = host->status().router;
        tally["messages forwarded"] += router.messages_forwarded;
        tally["messages dropped by routers"] += router.messages_dropped;
    }
    return tally;
}

}  // namespace

RunReport run_seed(Seed seed, std::FILE* trace_file) {
    Random random{seed};
    const Site site = draw_site(random);
    Simulation simulation{site.layout, trace_file};
    if (trace_file != nullptr) simulation.world().print(describe(site));
    for (const HostSpec& spec : site.hosts) simulation.add_host(spec);
    for (const HostSpec& spec : site.routers) simulation.add_router(spec);

    Workload workload{simulation, random};
    play(simulation, random, workload);
    RunReport report{.violations = {}, .tally = tally(simulation)};
    report.violations = simulation.finish();
    report.trace_hash = simulation.world().trace_hash();
    return report;
}

}  // namespace railyard::sim

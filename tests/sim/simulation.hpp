// Real engines on simulated hosts and rails, on one thread and a simulated clock. A seed replays exactly.
#pragma once

#include <cstdio>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "tests/sim/checker/checker.hpp"
#include "tests/sim/host.hpp"
#include "tests/sim/world/network.hpp"
#include "tests/sim/world/world.hpp"

namespace railyard::sim {

struct Layout {
    std::vector<RailSpec> rails{2};
    bool one_subnet = false;  ///< A switch joins the rails, so that any port reaches any other.
    Seed seed{1};
};

/// A route to `net` through the router with that number (from 1), by its port on that rail.
[[nodiscard]] RouteConfig route_to(Net net, const Layout& layout, unsigned rail, unsigned router);

class Simulation {
public:
    explicit Simulation(const Layout& layout = {}, std::FILE* trace_file = nullptr);
    Simulation(const Simulation&) = delete;
    Simulation& operator=(const Simulation&) = delete;
    ~Simulation();

    Host& add_host(HostSpec spec = {});
    [[nodiscard]] std::deque<Host>& hosts() { return hosts_; }
    /// A host that the workloads leave alone. `forwarding` is the caller's to set.
    Host& add_router(HostSpec spec);
    /// The hosts, then the routers.
    [[nodiscard]] std::vector<Host*> machines();
    [[nodiscard]] Rail& rail(unsigned number) { return network_.rails().at(number); }
    [[nodiscard]] World& world() { return world_; }
    [[nodiscard]] Checker& checker() { return checker_; }
    [[nodiscard]] TimePoint now() const { return world_.now(); }

    void run_for(Duration time);
    /// A violation if it takes longer than `limit`.
    void run_until(const std::function<bool()>& condition, Duration limit = 60s);
    /// Until its final event.
    const Event& await(const Work& work);
    /// Until all operations have ended, and their targets have had the time to hear of it.
    void settle();

    /// Repairs all, and checks that the nodes come to rest and hold nothing. Then stops them, and audits.
    /// Returns the violations of the whole run.
    const std::vector<std::string>& finish();

private:
    void expect_rest();
    [[nodiscard]] bool has_keep_alives();
    [[nodiscard]] bool stays_quiet();
    void expect_empty_handed(const Host& host);
    [[nodiscard]] const char* what_is_held(const Host& host);

    World world_;
    Network network_;
    Checker checker_;
    std::deque<Host> hosts_;
    std::deque<Host> routers_;
};

}  // namespace railyard::sim

// The faults of a random run. Each ends by itself.
#pragma once

#include <functional>
#include <map>

#include "tests/sim/random/workload.hpp"
#include "tests/sim/simulation.hpp"

namespace railyard::sim {

class Faults {
public:
    Faults(Simulation& simulation, Random& random, Workload& workload)
        : simulation_{simulation}, random_{random}, workload_{workload} {}

    /// Some of the host's devices come late.
    void delay_ports(Host& host);
    void inject();
    /// Runs the simulation, and mends faults as their time comes.
    void run_for(Duration time);
    void run_until_mended();

private:
    void strike_rail(Rail& rail);
    void strike_port(Host& host, Port& port);
    void strike_messages(Host& host);
    void strike_process(Host& host);
    void mend_later(std::function<void()> mend);

    Simulation& simulation_;
    Random& random_;
    Workload& workload_;
    // Not on the world's agenda, which also runs inside a node's blocking calls.
    std::multimap<TimePoint, std::function<void()>> mends_;
};

}  // namespace railyard::sim

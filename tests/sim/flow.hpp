// Steady traffic, measured as a stream's reader would: a message counts once all before it are done.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "tests/sim/simulation.hpp"

namespace railyard::sim {

class Flow {
public:
    /// Keeps `window` PUTs of `size` in flight until it is destroyed.
    Flow(Simulation& simulation, Host& from, Host& to, Bytes size = 64_KiB, std::size_t window = 64);
    Flow(const Flow&) = delete;
    Flow& operator=(const Flow&) = delete;
    ~Flow();

    struct Measure {
        double mbit = 0;
        Duration longest_gap{};
    };
    /// Runs the simulation for that long.
    Measure run_for(Duration time);
    [[nodiscard]] Bytes delivered() const { return delivered_; }

private:
    void advance();

    Simulation& simulation_;
    Host& from_;
    Host& to_;
    Bytes size_;
    std::size_t window_;
    std::deque<Operation*> in_flight_;
    Bytes delivered_;
    TimePoint last_delivery_{};
    Duration longest_gap_{};
};

}  // namespace railyard::sim

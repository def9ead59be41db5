#include "tests/sim/flow.hpp"

#include <algorithm>

namespace railyard::sim {

namespace {
constexpr Portal flow_portal{40};
}

Flow::Flow(Simulation& simulation, Host& from, Host& to, Bytes size, std::size_t window)
    : simulation_{simulation}, from_{from}, to_{to}, size_{size}, window_{window} {
    advance();
}

Flow::~Flow() {
    for (Operation* put : in_flight_) put->then = nullptr;
}

Flow::Measure Flow::run_for(Duration time) {
    const Bytes before = delivered_;
    last_delivery_ = simulation_.now();
    longest_gap_ = {};
    simulation_.run_for(time);
    return {.mbit = Rate::of(delivered_ - before, time).bits_per_second() / 1e6,
            .longest_gap = std::max(longest_gap_, simulation_.now() - last_delivery_)};
}

void Flow::advance() {
    for (; !in_flight_.empty() && in_flight_.front()->has_ended; in_flight_.pop_front()) {
        if (!in_flight_.front()->is_done()) simulation_.world().violation("a PUT of a flow failed");
        delivered_ += size_;
        longest_gap_ = std::max(longest_gap_, simulation_.now() - last_delivery_);
        last_delivery_ = simulation_.now();
    }
    while (in_flight_.size() < window_) {
        to_.post({.size = size_, .portal = flow_portal});
        in_flight_.push_back(&from_.put(to_, {.size = size_, .portal = flow_portal, .is_sure = true}));
        in_flight_.back()->then = [this] { advance(); };
    }
}

}  // namespace railyard::sim

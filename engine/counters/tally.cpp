#include "engine/counters/tally.hpp"

#include <algorithm>
#include <limits>

namespace railyard::engine {

void Threshold::start() {
    Tally& tally = *Tally::of(trigger_.counter);
    if (tally.successes() >= trigger_.threshold) {
        timer_.set(long_ago);
    } else {
        tally.waiting_.insert(*this);
    }
}

void Tally::count(bool is_success) {
    if (is_success) {
        add(1);
    } else {
        failures_.store(failures() + 1, std::memory_order_release);
    }
}

void Tally::add(std::uint64_t more) {
    const std::uint64_t before = successes();
    const std::uint64_t reached = before + std::min(more, std::numeric_limits<std::uint64_t>::max() - before);
    successes_.store(reached, std::memory_order_release);
    while (!waiting_.empty() && waiting_.begin()->trigger_.threshold <= reached) {
        Threshold& first = *waiting_.begin();
        first.unlink();
        first.timer_.set(long_ago);
    }
}

}  // namespace railyard::engine

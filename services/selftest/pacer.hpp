// Spaces a selftest's operations, so that their payload stays at or below a rate.
#pragma once

#include <algorithm>
#include <optional>

#include "services/selftest/selftest.hpp"

namespace railyard::selftest {

class Pacer {
public:
    Pacer() = default;
    Pacer(const Plan& plan, Bytes size, TimePoint begun)
        : interval_{plan.rate ? size / *plan.rate : Duration{}}, last_{begun}, end_{begun + plan.duration} {}

    /// Books the next turn, and gives the wait for it. No wait outlasts the run.
    [[nodiscard]] Duration book(TimePoint now) {
        if (interval_ == Duration::zero()) return {};
        // Time that an outage took is not made up for, but that of a late timer is.
        last_ = std::min(std::max(last_, now - 10ms) + interval_, end_);
        return std::max(last_ - now, Duration::zero());
    }
    /// The turn that was booked last is the end of the run.
    [[nodiscard]] bool is_over() const { return last_ == end_; }

private:
    Duration interval_{};
    TimePoint last_;
    TimePoint end_;
};

}  // namespace railyard::selftest

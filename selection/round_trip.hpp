// A path's round trip with nothing queued on it.
#pragma once

#include <algorithm>
#include <optional>

#include "railyard/units.hpp"

namespace railyard::selection {

class RoundTrip {
public:
    /// Zero until measured.
    [[nodiscard]] Duration value() const { return value_.value_or(Duration::zero()); }

    /// Only a small message on an idle path may raise the estimate. Otherwise our own queue would lengthen
    /// the round trip, that would widen the window, and that would lengthen the queue.
    void measured(Duration sample, bool was_alone) {
        if (!value_ || sample < *value_) {
            value_ = sample;
        } else if (was_alone) {
            *value_ += std::min(sample - *value_, *value_ + 1us) / 8;
        }
    }

private:
    std::optional<Duration> value_;
};

}  // namespace railyard::selection

// How much a writer may run ahead of the peer's acknowledgements. Pure.
#pragma once

#include <algorithm>
#include <utility>

#include "railyard/units.hpp"

namespace railyard::stream {

/// About half a second's worth, so that a stream on slow rails ends soon after its input does. It grows with
/// each acknowledged byte, and halves in each period of a stall.
class Allowance {
public:
    [[nodiscard]] Bytes bytes() const { return floor + std::max(this_period_, earlier_); }

    void acknowledge(Bytes count) { this_period_ += count; }

    void pass(Duration time) {
        age_ += time;
        if (age_ < period) return;
        age_ = {};
        earlier_ = std::max(std::exchange(this_period_, {}), earlier_ / 2);
    }

private:
    static constexpr Bytes floor = 1_MiB;
    static constexpr Duration period = 500ms;

    Bytes this_period_;
    Bytes earlier_;
    Duration age_{};
};

}  // namespace railyard::stream

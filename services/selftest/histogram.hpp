// Percentiles of any number of times, in fixed memory, to within 0.4%.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "railyard/units.hpp"

namespace railyard::selftest {

class Histogram {
public:
    void add(Duration time) {
        const auto value = static_cast<std::uint64_t>(std::max(time, Duration::zero()).count());
        const auto shift = static_cast<std::uint64_t>(std::bit_width(value / (2 * steps)));
        ++counts_[shift * steps + (value >> shift)];
        ++total_;
    }

    /// The time that `share` of all, from 0 to 1, do not exceed. Zero if there are none.
    [[nodiscard]] Duration percentile(double share) const {
        const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(total_)));
        std::uint64_t bucket = 0;
        for (std::uint64_t seen = counts_[0]; seen < rank;) seen += counts_[++bucket];
        const std::uint64_t shift = std::max<std::uint64_t>(bucket / steps, 1) - 1;
        const std::uint64_t width = std::uint64_t{1} << shift;
        return Duration{static_cast<Duration::rep>((bucket - shift * steps) * width + width / 2)};
    }

private:
    static constexpr std::uint64_t steps = 128;  // Buckets for each doubling.

    std::vector<std::uint64_t> counts_ = std::vector<std::uint64_t>(64 * steps);
    std::uint64_t total_ = 0;
};

}  // namespace railyard::selftest

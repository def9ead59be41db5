// Times how long something that is awaited has made no progress.
#pragma once

#include <cstdint>
#include <optional>

#include "railyard/units.hpp"

namespace railyard::socklnd {

class Stall {
public:
    /// For how long `progress` has stood still; or nothing, if nothing is awaited.
    [[nodiscard]] std::optional<Duration> observe(bool is_awaited, std::uint64_t progress, TimePoint now) {
        if (!is_awaited || !was_awaited_ || progress != progress_) since_ = now;
        was_awaited_ = is_awaited;
        progress_ = progress;
        return is_awaited ? std::optional{now - since_} : std::nullopt;
    }

private:
    bool was_awaited_ = false;
    std::uint64_t progress_ = 0;
    TimePoint since_;
};

}  // namespace railyard::socklnd

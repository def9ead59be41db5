// Whether a path may have work, and what it takes to come back.
#pragma once

#include <cstdint>
#include <optional>

#include "railyard/status.hpp"
#include "railyard/units.hpp"

namespace railyard::health {

class PathHealth {
public:
    [[nodiscard]] PathState state() const { return state_; }
    [[nodiscard]] bool is_up() const { return state_ == PathState::up; }
    /// How long it must answer probes before it returns. It grows with each flap, and is capped.
    [[nodiscard]] Duration hold_down() const;

    /// There is evidence against it: `to` is suspect or down.
    void blame(PathState to, TimePoint now);
    /// It has answered a probe. The last path to a peer returns at once, since waiting could gain nothing.
    void answered(bool is_last, TimePoint now);
    /// Its proof is too old, or was for another association. That is no fault of its own.
    void lapse();

private:
    PathState state_ = PathState::unproved;
    std::uint8_t flaps_ = 0;
    std::uint32_t answers_ = 0;
    TimePoint since_{};  ///< When it came up, or first answered.
};

}  // namespace railyard::health

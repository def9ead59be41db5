#include "health/path_health.hpp"

#include <algorithm>

namespace railyard::health {
namespace {

constexpr std::uint32_t answers_to_return = 3;
constexpr Duration first_hold_down = 25ms;
/// With the time to redial, a repaired rail is back within a second.
constexpr Duration longest_hold_down = 400ms;
constexpr int most_flaps = 5;
/// One flap is forgotten for each such time that the path stays up.
constexpr Duration forgiveness = 2s;

}  // namespace

Duration PathHealth::hold_down() const {
    return flaps_ == 0 ? Duration::zero()
                       : std::min(first_hold_down * (1 << (flaps_ - 1)), longest_hold_down);
}

void PathHealth::blame(PathState to, TimePoint now) {
    if (is_up()) {
        const auto forgiven = static_cast<int>(std::min<Duration::rep>((now - since_) / forgiveness, flaps_));
        flaps_ = static_cast<std::uint8_t>(std::min(flaps_ - forgiven + 1, most_flaps));
    }
    if (state_ != PathState::down) state_ = to;
    answers_ = 0;
}

void PathHealth::answered(bool is_last, TimePoint now) {
    if (is_up()) return;
    if (answers_++ == 0) since_ = now;
    const bool has_served_its_time = answers_ >= answers_to_return && now - since_ >= hold_down();
    if (is_last || flaps_ == 0 || has_served_its_time) {
        state_ = PathState::up;
        since_ = now;
    }
}

void PathHealth::lapse() { *this = {}; }

}  // namespace railyard::health

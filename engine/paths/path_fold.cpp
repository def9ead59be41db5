// The paths of an idle peer, put away: a server with many clients cannot afford to keep them all whole.
#include <algorithm>

#include "engine/core.hpp"
#include "engine/paths/path_set.hpp"

namespace railyard::engine {
namespace {

/// Two paths with one key would share a proof, and a wrong proof costs no more than a wrong guess.
std::uint32_t key_of(const Path& path) {
    const wire::ProcessHash hash;
    return static_cast<std::uint32_t>(hash(path.local) + 3 * hash(path.dest) + 5 * hash(path.link.peer));
}

bool is_worth_keeping(const std::unique_ptr<Path>& path) {
    return path->role != Role::answers_only && !path->is_blamed() && path->last_heard != long_ago;
}

}  // namespace

bool PathSet::fold() {
    const auto is_in_use = [](const auto& path) {
        return path->outbox.transits > 0 || !path->riders.empty() || !path->flights.empty();
    };
    if (is_folded_ || std::ranges::any_of(paths_, is_in_use)) return is_folded_;

    folded_.reserve(static_cast<std::size_t>(std::ranges::count_if(paths_, is_worth_keeping)));
    for (const auto& path : paths_) {
        if (!is_worth_keeping(path)) continue;
        folded_.push_back({path->last_heard, key_of(*path),
                           static_cast<float>(path->meter.rate().bits_per_second()),
                           static_cast<float>(path->round_trip.value().count()), path->health.is_up(),
                           path->is_kept_by_peer});
    }
    paths_ = decltype(paths_){};
    return is_folded_ = true;
}

bool PathSet::unfold() {
    if (!std::exchange(is_folded_, false)) return false;
    rebuild();
    const TimePoint now = peer_.core.now;
    for (const auto& path : paths_) {
        const auto kept = std::ranges::find(folded_, key_of(*path), &Folded::key);
        if (kept == folded_.end()) continue;
        path->last_heard = kept->last_heard;
        path->meter = selection::RateMeter{Rate::from_bits_per_second(kept->bits_per_second)};
        if (kept->round_trip_ns > 0)
            path->round_trip.measured(Duration{static_cast<Duration::rep>(kept->round_trip_ns)}, true);
        path->is_kept_by_peer = kept->is_kept_by_peer;
        if (kept->was_up && now - kept->last_heard < peer_.hold_time() / 2 && path->interface.is_up() &&
            !path->is_barred()) {
            path->health.answered(true, now);
        }
    }
    folded_ = decltype(folded_){};
    return true;
}

}  // namespace railyard::engine

// Tells a path that has stopped from a peer that has.
#pragma once

#include <algorithm>

#include "railyard/units.hpp"

namespace railyard::health {

/// How long a path may go without progress. `expected` is the time to send its oldest message.
/// Behind a router, it also waits for other nodes' messages.
[[nodiscard]] constexpr Duration patience(Duration expected, Duration round_trip, bool is_routed = false) {
    return std::max<Duration>(is_routed ? 25ms : 10ms, 3 * (expected + round_trip));
}

/// Counts a path's silence only while another path shows that the peer is running. So a peer that was
/// stopped, or a host that lost its core, starts again with every path still trusted.
class StallDetector {
public:
    /// Several signs, spread over time, are needed to convict a path: each counts for this much at most.
    [[nodiscard]] static constexpr Duration witness_interval(Duration patience) { return patience / 4; }

    /// A request was answered, or work started on an idle path.
    void progress(TimePoint now) {
        since_ = witnessed_until_ = now;
        witnessed_ = {};
    }
    /// The peer has just answered on another path.
    void witness(TimePoint now, Duration patience) {
        witnessed_ += std::min(now - witnessed_until_, witness_interval(patience));
        witnessed_until_ = now;
    }

    [[nodiscard]] TimePoint since() const { return since_; }
    /// From then on, idle siblings are probed, so that there are witnesses.
    [[nodiscard]] TimePoint doubt_begins(Duration patience) const { return since_ + patience / 2; }
    [[nodiscard]] bool is_overdue(Duration patience) const {
        return witnessed_ >= 4 * witness_interval(patience);
    }

private:
    TimePoint since_{};
    TimePoint witnessed_until_{};
    Duration witnessed_{};
};

}  // namespace railyard::health

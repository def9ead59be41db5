// A user's wait for a time, or for a counter.
#pragma once

#include <optional>

#include "engine/base/client.hpp"
#include "engine/base/timer.hpp"
#include "engine/counters/tally.hpp"

namespace railyard::engine {

class Alarm final : public Pending {
public:
    /// The alarm owns itself until its event. With a trigger, `when` is its deadline.
    static void start(const Owner& owner, TimerQueue& timers, TimePoint when, const Trigger& trigger) {
        auto* alarm = new Alarm{owner, timers};
        alarm->timer_.set(when);
        if (trigger.counter) alarm->threshold_.emplace(trigger, timers, alarm, Calling<&Alarm::ring>{});
    }

    void cancel(Errc reason) override { end(Outcome::not_carried_out, reason); }

private:
    Alarm(const Owner& owner, TimerQueue& timers)
        : Pending{owner}, timer_{timers, this, Calling<&Alarm::time_is_up>{}} {}

    void time_is_up() { threshold_ ? cancel(Errc::timed_out) : ring(); }
    void ring() { end(Outcome::done, Errc::none); }
    void end(Outcome outcome, Errc error) {
        report({.kind = EventKind::alarm, .outcome = outcome, .error = error});
        delete this;
    }

    Timer timer_;
    std::optional<Threshold> threshold_;
};

}  // namespace railyard::engine

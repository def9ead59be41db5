// A user's timer.
#pragma once

#include "engine/base/client.hpp"
#include "engine/base/timer.hpp"

namespace railyard::engine {

class Alarm final : public Pending {
public:
    /// The alarm owns itself until its event.
    static void start(const Owner& owner, TimerQueue& timers, TimePoint when) {
        (new Alarm{owner, timers})->timer_.set(when);
    }

    void cancel(Errc reason) override { end(Outcome::not_carried_out, reason); }

private:
    Alarm(const Owner& owner, TimerQueue& timers)
        : Pending{owner}, timer_{timers, this, Calling<&Alarm::ring>{}} {}

    void ring() { end(Outcome::done, Errc::none); }
    void end(Outcome outcome, Errc error) {
        report({.kind = EventKind::alarm, .outcome = outcome, .error = error});
        delete this;
    }

    Timer timer_;
};

}  // namespace railyard::engine

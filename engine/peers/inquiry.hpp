// A user's ping or discovery.
#pragma once

#include "engine/base/client.hpp"
#include "engine/base/timer.hpp"
#include "railyard/status.hpp"

namespace railyard::engine {

/// It owns itself until its event. Its Link<Queued> is its place at the peer.
class Inquiry final : public Pending, public Link<> {
public:
    /// `reply` must outlive the event.
    static Inquiry& make(const Owner& owner, TimerQueue& timers, TimePoint deadline, const PeerId& to,
                         bool discovers, PingReply& reply) {
        auto* inquiry = new Inquiry{owner, timers, to, discovers, reply};
        inquiry->deadline_.set(deadline);
        return *inquiry;
    }

    void succeed() { end(Outcome::done, Errc::none); }
    void cancel(Errc reason) override { end(Outcome::not_carried_out, reason); }

    const PeerId to;
    const bool discovers;
    PingReply& reply;
    bool is_answered = false;

private:
    Inquiry(const Owner& owner, TimerQueue& timers, const PeerId& peer, bool with_discovery, PingReply& into)
        : Pending{owner},
          to{peer},
          discovers{with_discovery},
          reply{into},
          deadline_{timers, this, Calling<&Inquiry::expire>{}} {}

    void expire() { cancel(Errc::timed_out); }
    void end(Outcome outcome, Errc error) {
        report({.kind = EventKind::get_done, .outcome = outcome, .error = error, .peer = to});
        delete this;
    }

    Timer deadline_;
};

}  // namespace railyard::engine

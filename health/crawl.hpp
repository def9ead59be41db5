// Tells a link that is very slow from one that has lost a request. Either lowers the path's rate.
#pragma once

#include "railyard/units.hpp"

namespace railyard::health {

class Crawl {
public:
    /// So that what was lost is soon missed, nothing is expected to take longer unless the link crawls.
    static constexpr Duration longest_expected = 1s;

    /// Since the last look the link has moved `payload`, and messages of size `begun` have started on it,
    /// either way. Its oldest request was sent at `sent_at`.
    void look(Bytes payload, Bytes begun, TimePoint sent_at, TimePoint now) {
        // The first bytes after a request may be all of it, and later messages say nothing of it.
        if (looked_at_ > sent_at && payload > begun) crawled_ += payload - begun;
        if (crawled_ >= step) {
            crawled_ = {};
            stepped_at_ = now;
        }
        looked_at_ = now;
    }

    /// At the last look, bytes were still moving long after the request was sent.
    [[nodiscard]] bool is_on() const { return stepped_at_ + longest_step > looked_at_; }

private:
    static constexpr Bytes step = 1_KiB;
    static constexpr Duration longest_step = 2s;

    Bytes crawled_;
    TimePoint looked_at_{};
    TimePoint stepped_at_ = TimePoint{} - longest_step;
};

}  // namespace railyard::health

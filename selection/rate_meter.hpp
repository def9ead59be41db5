// What a path carries, learnt from acknowledged bytes, and so how much to keep on it.
#pragma once

#include "railyard/units.hpp"

namespace railyard::selection {

class RateMeter {
public:
    /// `link_speed` is the first guess; zero if unknown.
    explicit RateMeter(Rate link_speed);

    /// Never zero.
    [[nodiscard]] Rate rate() const { return rate_; }
    /// What it has been seen to keep up; zero until it has.
    [[nodiscard]] Rate sustained() const { return sustained_; }
    /// How long `size` may take. It allows for a rate that only a burst has shown.
    [[nodiscard]] Duration time_for(Bytes size) const;
    /// A path with fewer bytes outstanding may take another message.
    [[nodiscard]] Bytes window() const { return window_; }

    /// Work has started on an idle path.
    void start(TimePoint now) { counted_until_ = now; }
    /// `size` of the `outstanding` bytes were acknowledged.
    void delivered(Bytes size, Bytes outstanding, Duration round_trip, TimePoint now);
    /// The bytes that were just acknowledged may have come by another path, so the sample says nothing.
    void spoil(TimePoint now);
    /// The path did not deliver `size` in `time`. It starts again with little.
    void missed(Bytes size, Duration time);

private:
    struct Sample {
        Bytes size;
        Duration time{};
        bool was_fed = false;  ///< The path had enough work to show its limit.
    };

    void learn(Rate sampled);

    Rate rate_;
    Rate sustained_;  ///< From whole samples alone. Zero until there is one.
    Bytes window_;
    Sample sample_;
    TimePoint counted_until_{};
};

}  // namespace railyard::selection

#include "selection/rate_meter.hpp"

#include <algorithm>

#include "selection/choice.hpp"

namespace railyard::selection {
namespace {

/// Enough to keep a path busy while either host is briefly off its core; little to strand when it dies.
constexpr Duration queue_time = 5ms;
/// Room for a second slice, so that the path is not idle while the first is acknowledged.
constexpr Bytes smallest_window = smallest_slice + smallest_slice / 2;
constexpr Bytes first_window = 256_KiB;
constexpr Bytes largest_window = 1_GiB;
constexpr Duration sample_time = 4ms;
constexpr Duration memory = 32ms;
constexpr Rate slowest = Rate::from_bits_per_second(64e3);
/// A shaper lets a burst through at any speed. What follows it is awaited as at this rate, at worst.
constexpr Rate slowest_after_burst = 50_mbit;

}  // namespace

RateMeter::RateMeter(Rate link_speed)
    : rate_{link_speed > slowest ? link_speed : 10_gbit}, window_{first_window} {}

void RateMeter::delivered(Bytes size, Bytes outstanding, Duration round_trip, TimePoint now) {
    const bool is_fed = outstanding >= window_ / 2;
    sample_ = {sample_.size + size, sample_.time + (now - counted_until_), sample_.was_fed || is_fed};
    counted_until_ = now;

    const bool is_complete = sample_.time >= sample_time + round_trip;
    if (is_complete || (size == outstanding && sample_.time > Duration::zero())) {
        const Rate sampled = Rate::of(sample_.size, sample_.time);
        // A short or underfed sample shows only what the path can do at least.
        const bool is_raise = sampled > rate_;
        if (is_complete && (sample_.was_fed || sampled > sustained_)) learn(sampled);
        if (is_raise && !is_complete) rate_ = rate_ * 0.25 + sampled * 0.75;
        if (is_raise || is_complete) sample_ = {};
    }

    // The window at most doubles in a round trip: link speeds lie, and so do bursts through a shaper.
    const Bytes wanted = std::clamp(rate_ * (queue_time + 2 * round_trip), smallest_window, largest_window);
    window_ = std::min(wanted, is_fed ? window_ + size : window_);
}

void RateMeter::learn(Rate sampled) {
    const bool is_surprise = sampled > sustained_ * 2 || sampled < sustained_ * 0.25;
    const double usual = std::chrono::duration<double>{sample_.time} / memory;
    const double weight = sustained_ == Rate{} ? 1.0 : std::clamp(usual, is_surprise ? 0.75 : 0.125, 1.0);
    sustained_ = std::max(sustained_ * (1 - weight) + sampled * weight, slowest);
    rate_ = sample_.was_fed ? sustained_ : std::max(rate_, sustained_);
}

Duration RateMeter::time_for(Bytes size) const {
    return std::max(size / rate_, size / std::max(sustained_, slowest_after_burst));
}

void RateMeter::spoil(TimePoint now) {
    sample_ = {};
    counted_until_ = now;
}

void RateMeter::missed(Bytes size, Duration time) {
    // A small message that is late says little about the rate.
    const Rate at_most = Rate::of(std::max(size, smallest_slice), std::max(time, Duration{1ms}));
    rate_ = std::max(std::min(rate_, at_most), slowest);
    sustained_ = std::min(sustained_, rate_);
    window_ = smallest_window;
    sample_ = {};
}

}  // namespace railyard::selection

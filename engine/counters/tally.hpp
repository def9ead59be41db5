// The engine's side of a user's Counter, and the work that waits for it.
#pragma once

#include <atomic>
#include <boost/intrusive/set.hpp>
#include <cstdint>
#include <memory>

#include "engine/base/timer.hpp"
#include "railyard/counter.hpp"

namespace railyard::engine {

class Runtime;

/// Calls a method of its owner once a counter has reached a threshold. It does so as a timer that is due at
/// once, because counting happens deep inside other operations' endings.
class Threshold
    : public boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
public:
    template <typename Owner, auto Method>
    Threshold(const Trigger& trigger, TimerQueue& timers, Owner* owner, Calling<Method> method)
        : trigger_{trigger}, timer_{timers, owner, method} {
        start();
    }
    Threshold(const Threshold&) = delete;
    Threshold& operator=(const Threshold&) = delete;
    ~Threshold() { unlink(); }  // Before `trigger_`, which may be the last to keep the tally.

    friend bool operator<(const Threshold& left, const Threshold& right) {
        return left.trigger_.threshold < right.trigger_.threshold;
    }

private:
    friend class Tally;

    void start();

    Trigger trigger_;
    Timer timer_;
};

/// Only its node's loop changes it. Any thread may read the numbers.
class Tally {
public:
    explicit Tally(std::weak_ptr<Runtime> runtime) : runtime_{std::move(runtime)} {}

    [[nodiscard]] static Counter make_counter(const std::shared_ptr<Runtime>& runtime) {
        return Counter{std::make_shared<Tally>(runtime)};
    }
    /// Null for no counter.
    [[nodiscard]] static Tally* of(const Counter& counter) { return counter.tally_.get(); }

    [[nodiscard]] const std::weak_ptr<Runtime>& runtime() const { return runtime_; }
    [[nodiscard]] std::uint64_t successes() const { return successes_.load(std::memory_order_acquire); }
    [[nodiscard]] std::uint64_t failures() const { return failures_.load(std::memory_order_acquire); }

    void count(bool is_success);
    /// It stops at the highest number, so that no threshold is ever undone.
    void add(std::uint64_t more);

private:
    friend class Threshold;

    std::weak_ptr<Runtime> runtime_;
    std::atomic<std::uint64_t> successes_ = 0;
    std::atomic<std::uint64_t> failures_ = 0;
    boost::intrusive::multiset<Threshold, boost::intrusive::constant_time_size<false>> waiting_;
};

/// Does nothing for no counter.
inline void count_on(const Counter& counter, bool is_success) {
    if (Tally* tally = Tally::of(counter)) tally->count(is_success);
}

}  // namespace railyard::engine

#include "plugins/socket/loop.hpp"

namespace railyard::socklnd {
namespace {

/// Enough to pay for leaving epoll and coming back.
constexpr std::uint64_t streak_to_spin = 16;
constexpr Duration longest_gap = 200us;

}  // namespace

Task::Task(Loop& loop, Work work)
    : ry_watcher{[](ry_watcher* self, std::uint32_t events) { static_cast<Task*>(self)->wake(events); }},
      loop_{loop},
      work_{std::move(work)} {}

bool Task::watch(int descriptor, std::uint32_t events) {
    descriptor_ = descriptor;
    wanted_ = events;
    return update_watch();
}

void Task::unwatch() {
    wanted_ = 0;
    update_watch();
}

bool Task::update_watch() {
    const bool is_spun = loop_.streak_.task == this && loop_.is_spinning();
    const std::uint32_t events = is_spun ? wanted_ & RY_WRITABLE : wanted_;
    if (events == watched_) return true;
    if (loop_.host_.watch(&loop_.host_, descriptor_, events, this) != RY_OK) return false;
    watched_ = events;
    return true;
}

void Task::had_input() {
    auto& streak = loop_.streak_;
    if (streak.task != this && loop_.is_spinning()) return;
    if (streak.task != this || loop_.now_ - streak.latest > longest_gap) streak = {this, 0, {}};
    ++streak.length;
    streak.latest = loop_.now_;
    update_watch();
}

void Task::wake(std::uint32_t events) {
    events_ |= events;
    if (!is_linked()) loop_.ready_.push_back(*this);
}

void Task::wake_at(TimePoint time) {
    if (timer_ && (*timer_)->first <= time) return;
    cancel_timer();
    timer_ = loop_.timers_.emplace(time, this);
}

void Task::cancel_timer() {
    if (timer_) loop_.timers_.erase(*timer_);
    timer_.reset();
}

void Task::stop() {
    unwatch();
    if (loop_.streak_.task == this) loop_.streak_ = {};
    cancel_timer();
    unlink();
    events_ = 0;
}

bool Loop::poll(TimePoint now) {
    now_ = now;
    const bool had_input = is_spinning() && spin();
    if (next_poll() > now) return had_input;
    while (!timers_.empty() && timers_.begin()->first <= now) {
        Task& task = *timers_.begin()->second;
        task.cancel_timer();
        task.wake();
    }
    // A task that wakes itself runs again only in the next poll, after all the others.
    Tasks turn;
    turn.swap(ready_);
    while (!turn.empty()) {
        Task& task = turn.front();
        turn.pop_front();
        task.work_(std::exchange(task.events_, 0));
    }
    tell_engine();
    return true;
}

bool Loop::is_spinning() const { return streak_.length >= streak_to_spin; }

bool Loop::spin() {
    const std::uint64_t length = streak_.length;
    if (now_ - streak_.latest > longest_gap) {
        end_streak();
    } else if ((streak_.task->wanted_ & RY_READABLE) != 0) {
        streak_.task->work_(RY_READABLE);
    }
    return streak_.length > length;
}

void Loop::end_streak() {
    Task* task = std::exchange(streak_, {}).task;
    // If the host has no room for the watch, the task finds that out for itself.
    if (task != nullptr && !task->update_watch()) task->wake(RY_READABLE);
}

TimePoint Loop::arm() {
    end_streak();
    return next_poll();
}

TimePoint Loop::next_poll() const {
    if (!ready_.empty() || has_news()) return {};
    return timers_.empty() ? TimePoint::max() : timers_.begin()->first;
}

void Loop::finish_all(MessageQueue& messages, ry_outcome outcome) {
    while (!messages.empty()) finish(messages.front(), outcome);
}

void Loop::tell_engine() {
    notes_.tell(host_);
    while (!finished_.empty()) {
        const Message& message = finished_.front();
        finished_.pop_front();
        host_.finalize(&host_, &message.msg, message.outcome, 0);
    }
}

}  // namespace railyard::socklnd

#include "plugins/socket/loop.hpp"

namespace railyard::socklnd {

Task::Task(Loop& loop, Work work)
    : ry_watcher{[](ry_watcher* self, std::uint32_t events) { static_cast<Task*>(self)->wake(events); }},
      loop_{loop},
      work_{std::move(work)} {}

bool Task::watch(int descriptor, std::uint32_t events) {
    if (events == watched_ && (events == 0 || descriptor == descriptor_)) return true;
    if (loop_.host_.watch(&loop_.host_, descriptor, events, this) != RY_OK) return false;
    descriptor_ = descriptor;
    watched_ = events;
    return true;
}

void Task::unwatch() {
    if (std::exchange(watched_, 0) != 0) loop_.host_.watch(&loop_.host_, descriptor_, 0, this);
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
    cancel_timer();
    unlink();
    events_ = 0;
}

bool Loop::poll(TimePoint now) {
    now_ = now;
    if (next_poll() > now) return false;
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

TimePoint Loop::next_poll() const {
    if (!ready_.empty() || has_news()) return {};
    return timers_.empty() ? TimePoint::max() : timers_.begin()->first;
}

void Loop::finish_all(MessageQueue& messages, ry_outcome outcome) {
    while (!messages.empty()) finish(messages.front(), outcome);
}

void Loop::tell_engine() {
    for (const auto& [peer, fault] : notes_) {
        const ry_note note{sizeof note, fault.kind, fault.side, peer,
                           fault.cause.empty() ? nullptr : fault.cause.c_str()};
        host_.notify(&host_, &note);
    }
    notes_.clear();
    while (!finished_.empty()) {
        const Message& message = finished_.front();
        finished_.pop_front();
        host_.finalize(&host_, &message.msg, message.outcome, 0);
    }
}

}  // namespace railyard::socklnd

#include "engine/base/timer.hpp"

namespace railyard::engine {

void TimerQueue::run(TimePoint now) {
    while (next() <= now) {
        const Timer& timer = *heap_.front().timer;
        remove(0);
        timer.call_(timer.owner_);
    }
}

void TimerQueue::remove(std::size_t index) {
    heap_[index].timer->when_ = never;
    const Slot last = heap_.back();
    heap_.pop_back();
    if (index < heap_.size()) settle(last, index);
}

/// Puts `slot` into the hole at `index`, moving the hole up or down to where it belongs.
void TimerQueue::settle(Slot slot, std::size_t index) {
    const auto fill = [&](const Slot& with) {
        heap_[index] = with;
        with.timer->index_ = index;
    };
    while (index > 0 && slot.when < heap_[(index - 1) / 2].when) {
        fill(heap_[(index - 1) / 2]);
        index = (index - 1) / 2;
    }
    for (std::size_t child = 2 * index + 1; child < heap_.size(); child = 2 * index + 1) {
        if (child + 1 < heap_.size() && heap_[child + 1].when < heap_[child].when) ++child;
        if (slot.when <= heap_[child].when) break;
        fill(heap_[child]);
        index = child;
    }
    fill(slot);
}

void Timer::set(TimePoint when) {
    if (when == never) {
        cancel();
        return;
    }
    if (!is_set()) {
        index_ = queue_.heap_.size();
        queue_.heap_.push_back({when, this});
    }
    when_ = when;
    queue_.settle({when, this}, index_);
}

}  // namespace railyard::engine

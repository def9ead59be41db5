#include "plugins/o2ib/completions.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace railyard::o2ib {
namespace {

constexpr int batch = 64;
constexpr unsigned first_size = 2047;

}  // namespace

Completions::Completions(const Device& device, Tally& tally, int vector, unsigned headroom)
    : device_{device},
      tally_{tally},
      vector_{vector},
      headroom_{headroom},
      channel_{need(ibv_create_comp_channel(&device.context()), "cannot make a completion channel")} {
    make_nonblocking(channel_->fd);
    ready_.reserve(batch);
    add_queue(0);
}

/// Each is twice the last, so that there are few.
Completions::Queue& Completions::add_queue(unsigned entries) {
    const unsigned usual =
        queues_.empty() ? first_size : 2 * static_cast<unsigned>(queues_.back().verbs->cqe);
    const unsigned size = std::min(std::max(usual, entries) + headroom_, device_.limits().completions);
    const NearDevice near{device_};
    ibv_cq* made =
        ibv_create_cq(&device_.context(), static_cast<int>(size), nullptr, channel_.get(), vector_);
    queues_.push_back({{need(made, "cannot make a completion queue"), {}}, size - headroom_});
    return queues_.back();
}

ibv_cq& Completions::reserve(unsigned entries) {
    const auto found =
        std::ranges::find_if(queues_, [&](const Queue& queue) { return queue.room >= entries; });
    Queue& queue = found != queues_.end() ? *found : add_queue(entries);
    queue.room -= entries;
    return *queue.verbs;
}

void Completions::release(const ibv_cq& queue, unsigned entries) {
    for (Queue& candidate : queues_) {
        if (candidate.verbs.get() == &queue) candidate.room += entries;
    }
}

bool Completions::collect() {
    bool has_more = false;
    std::array<ibv_wc, batch> found;
    for (const Queue& queue : queues_) {
        const int count = ibv_poll_cq(queue.verbs.get(), batch, found.data());
        if (count <= 0) continue;
        ++tally_.polls;
        ready_.insert(ready_.end(), found.begin(), found.begin() + count);
        has_more = has_more || count == batch;
    }
    return has_more;
}

void Completions::collect_all() {
    // This ends, since no buffer is posted again meanwhile.
    for (bool has_more = true; has_more;) has_more = collect();
}

void Completions::arm() {
    for (Queue& queue : queues_) {
        if (std::exchange(queue.is_armed, true)) continue;
        ++tally_.sleeps;
        ibv_req_notify_cq(queue.verbs.get(), 0);
    }
    collect();
}

void Completions::take_wake_ups() {
    // One at a time: the descriptor stays readable if there are more, and that saves a call that finds none.
    ibv_cq* woken = nullptr;
    void* unused = nullptr;
    if (ibv_get_cq_event(channel_.get(), &woken, &unused) != 0) return;
    ibv_ack_cq_events(woken, 1);
    for (Queue& queue : queues_) {
        if (queue.verbs.get() == woken) queue.is_armed = false;
    }
}

}  // namespace railyard::o2ib

// An interface's life, its thread and its event queues.
#include "softportals/interface.hpp"

#include <poll.h>

#include <algorithm>
#include <system_error>

#include "platform/signals_blocked.hpp"

namespace railyard::softportals {
namespace {

/// So that a silent host is noticed with no traffic.
constexpr int longest_sleep_ms = 250;

}  // namespace

Interface::Turn::Turn(Interface& interface)
    : interface_{interface}, lock_{interface.mutex_, std::defer_lock} {
    if (interface.is_shared_) lock_.lock();
}

Interface::Turn::~Turn() {
    if (lock_ && std::exchange(interface_.has_news_, false)) interface_.news_.notify_all();
}

void Interface::Turn::wait_until(TimePoint deadline) {
    if (lock_) {
        interface_.news_.wait_until(lock_, deadline);
        return;
    }
    pollfd work{interface_.transport_.descriptor(), POLLIN, 0};
    const auto left = (deadline - std::chrono::steady_clock::now()) / 1ms + 1;
    ::poll(&work, 1, static_cast<int>(std::clamp<std::int64_t>(left, 0, longest_sleep_ms)));
    interface_.transport_.progress();
}

int Interface::open(const Adapter& adapter, ptl_pid_t pid) {
    if (const int error = transport_.open(adapter, pid); error != 0) return error;
    auto stop = platform::Signal::create();
    if (!stop) return EMFILE;
    try {
        const platform::SignalsBlocked blocked;
        thread_ = std::thread{&Interface::run, this, std::cref(stop_.emplace(std::move(*stop)))};
    } catch (const std::system_error& failure) {
        return failure.code().value();
    }
    return 0;
}

Interface::~Interface() {
    stop_thread();
    transport_.close();
}

/// Portals moves data whether or not the application makes calls.
void Interface::run(const platform::Signal& stop) {
    std::array<pollfd, 2> watched{{{stop.descriptor(), POLLIN, 0}, {transport_.descriptor(), POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), longest_sleep_ms) <= 0 || watched[0].revents == 0) {
        const Turn turn{*this};
        transport_.progress();
    }
}

void Interface::stop_thread() {
    if (stop_ && thread_.joinable()) {
        stop_->raise();
        thread_.join();
    }
    stop_.reset();
    is_shared_ = false;
}

void Interface::take_progress(Key queue_for_losses) {
    stop_thread();
    queue_for_losses_ = queue_for_losses;
}

int Interface::allocate_queue(ptl_size_t count, Key& key) {
    if (count == 0) return PTL_ARG_INVALID;
    EventQueue* queue = queues_.add();
    if (queue == nullptr) return PTL_NO_SPACE;
    key = queue->key;
    queue->events.clear();
    queue->capacity = count;
    queue->has_dropped = false;
    return PTL_OK;
}

int Interface::free_queue(Key key) {
    EventQueue* queue = queues_.find(key);
    if (queue == nullptr) return PTL_ARG_INVALID;
    queues_.remove(*queue);
    return PTL_OK;
}

int Interface::take_event(Key key, ptl_event_t& event) {
    EventQueue* queue = queues_.find(key);
    if (queue == nullptr) return PTL_ARG_INVALID;
    if (queue->events.empty()) return PTL_EQ_EMPTY;
    event = queue->events.pop();
    return std::exchange(queue->has_dropped, false) ? PTL_EQ_DROPPED : PTL_OK;
}

void Interface::lost(ptl_process_t peer, int error) {
    EventQueue* queue = queues_.find(queue_for_losses_);
    if (queue == nullptr) return;
    ptl_event_t event{};
    event.type = PTL_SOFT_EVENT_LOST;
    event.ni_fail_type = PTL_NI_UNDELIVERABLE;
    event.initiator = peer;
    event.hdr_data = static_cast<ptl_hdr_data_t>(error);
    queue->events.push(event);  // Past the capacity, if need be: the user could not have made room for it.
}

}  // namespace railyard::softportals

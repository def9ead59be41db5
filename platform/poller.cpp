#include "platform/poller.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <span>

namespace railyard::platform {
namespace {

/// epoll takes turns among ready descriptors, so those beyond a batch come first in the next.
constexpr int batch = 64;
/// Waits for one deadline give slightly different times, which must not set the alarm anew.
constexpr Duration alarm_slack = 20us;

timespec to_timespec(Duration time) { return {time / 1s, (time % 1s).count()}; }

std::uint32_t bit_if(std::uint32_t events, std::uint32_t from, std::uint32_t to) {
    return (events & from) != 0 ? to : 0;
}

std::uint32_t to_abi(std::uint32_t events) {
    if ((events & (EPOLLERR | EPOLLHUP)) != 0) return RY_READABLE | RY_WRITABLE;
    return bit_if(events, EPOLLIN, RY_READABLE) | bit_if(events, EPOLLOUT, RY_WRITABLE);
}

std::uint32_t from_abi(std::uint32_t events) {
    return bit_if(events, RY_READABLE, EPOLLIN) | bit_if(events, RY_WRITABLE, EPOLLOUT);
}

}  // namespace

Result<Poller> Poller::create() {
    Descriptor epoll{::epoll_create1(EPOLL_CLOEXEC)};
    if (!epoll) return system_error("cannot create an epoll descriptor");
    Descriptor alarm{::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC)};
    // Edge-triggered, so that it need not be read. It is the one descriptor with no watcher.
    epoll_event event{EPOLLIN | EPOLLET, {nullptr}};
    if (!alarm || ::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, alarm.get(), &event) != 0) {
        return system_error("cannot create a timer");
    }
    return Poller{std::move(epoll), std::move(alarm)};
}

ry_status Poller::watch(int descriptor, std::uint32_t events, ry_watcher* watcher) {
    epoll_event event{from_abi(events), {watcher}};
    const auto control = [&](int verb) { return ::epoll_ctl(epoll_.get(), verb, descriptor, &event) == 0; };
    if (events == 0) {
        control(EPOLL_CTL_DEL);
        return RY_OK;
    }
    return control(EPOLL_CTL_MOD) || (errno == ENOENT && control(EPOLL_CTL_ADD)) ? RY_OK : RY_NO_RESOURCES;
}

void Poller::wait(Duration longest) {
    if (longest <= 0ns) {
        dispatch(0);
        return;
    }
    TimePoint now = std::chrono::steady_clock::now();
    const TimePoint until = longest < TimePoint::max() - now ? now + longest : TimePoint::max();
    do {
        if (until < alarm_at_ - alarm_slack) {
            const itimerspec when{{}, to_timespec(until.time_since_epoch())};
            ::timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
            alarm_at_ = until;
        }
        if (dispatch(-1)) return;
        now = std::chrono::steady_clock::now();
    } while (now < until);
}

bool Poller::dispatch(int timeout_ms) {
    std::array<epoll_event, batch> events;
    const int count = ::epoll_wait(epoll_.get(), events.data(), batch, timeout_ms);
    bool has_news = count < 0;
    for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(std::max(count, 0)))) {
        if (auto* watcher = static_cast<ry_watcher*>(event.data.ptr)) {
            watcher->ready(watcher, to_abi(event.events));
            has_news = true;
        } else {
            alarm_at_ = TimePoint::max();
        }
    }
    return has_news;
}

}  // namespace railyard::platform

#include "platform/poller.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include <array>

namespace railyard::platform {
namespace {

/// epoll takes turns among ready descriptors, so those beyond a batch come first in the next.
constexpr int batch = 64;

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
    return Poller{std::move(epoll)};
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
    std::array<epoll_event, batch> events;
    int count = 0;
    if (longest <= 0ns || longest == Duration::max()) {
        count = ::epoll_wait(epoll_.get(), events.data(), batch, longest <= 0ns ? 0 : -1);
    } else {
        const timespec timeout = to_timespec(longest);
        if (has_fine_timeouts_) {
            count = ::epoll_pwait2(epoll_.get(), events.data(), batch, &timeout, nullptr);
            has_fine_timeouts_ = count >= 0 || errno == EINTR;  // Old containers answer EPERM, not ENOSYS.
        }
        pollfd self{epoll_.get(), POLLIN, 0};
        if (!has_fine_timeouts_ && ::ppoll(&self, 1, &timeout, nullptr) > 0) {
            count = ::epoll_wait(epoll_.get(), events.data(), batch, 0);
        }
    }
    for (const epoll_event* event = events.data(); count > 0; --count, ++event) {
        auto* watcher = static_cast<ry_watcher*>(event->data.ptr);
        watcher->ready(watcher, to_abi(event->events));
    }
}

}  // namespace railyard::platform

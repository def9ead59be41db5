// Waits for many descriptors at once.
#pragma once

#include <cstdint>
#include <utility>

#include "platform/descriptor.hpp"
#include "railyard/lnd.h"
#include "railyard/units.hpp"

namespace railyard::platform {

/// Level-triggered epoll.
class Poller {
public:
    [[nodiscard]] static Result<Poller> create();

    /// As ry_host::watch: starts or changes a watch, or with no `events` ends it.
    ry_status watch(int descriptor, std::uint32_t events, ry_watcher* watcher);
    /// Tells the watchers of ready descriptors. If there are none, waits for one, for `longest`, or for a
    /// signal. Zero does not block, and Duration::max() is no limit.
    void wait(Duration longest);
    /// Readable while a watched descriptor is ready.
    [[nodiscard]] int descriptor() const noexcept { return epoll_.get(); }

private:
    Poller(Descriptor epoll, Descriptor alarm) : epoll_{std::move(epoll)}, alarm_{std::move(alarm)} {}

    /// Says whether a watcher was told, or a signal came.
    bool dispatch(int timeout_ms);

    Descriptor epoll_;
    /// It stays set from one wait to the next. A timeout on each would reprogram the hardware's timer twice a
    /// sleep, which in a virtual machine costs as much as the rest of a round trip's work.
    Descriptor alarm_;
    TimePoint alarm_at_ = TimePoint::max();
};

}  // namespace railyard::platform

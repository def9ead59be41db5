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
    explicit Poller(Descriptor epoll) : epoll_{std::move(epoll)} {}

    Descriptor epoll_;
    bool has_fine_timeouts_ = true;  ///< epoll_pwait2 came with Linux 5.11.
};

}  // namespace railyard::platform

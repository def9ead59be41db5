#include "platform/signal.hpp"

#include <sys/eventfd.h>

namespace railyard::platform {

Result<Signal> Signal::create() {
    Descriptor counter{::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
    if (!counter) return system_error("cannot create an eventfd");
    return Signal{std::move(counter)};
}

// Each of these fails only if the flag is as wanted already.
void Signal::raise() const noexcept { ::eventfd_write(counter_.get(), 1); }

void Signal::clear() const noexcept {
    eventfd_t count = 0;
    ::eventfd_read(counter_.get(), &count);
}

}  // namespace railyard::platform

// A flag that can be polled.
#pragma once

#include <utility>

#include "platform/descriptor.hpp"

namespace railyard::platform {

/// Its descriptor is readable from raise() until clear(). Any thread, or a signal handler, may call either.
class Signal {
public:
    [[nodiscard]] static Result<Signal> create();

    void raise() const noexcept;
    void clear() const noexcept;
    [[nodiscard]] int descriptor() const noexcept { return counter_.get(); }

private:
    explicit Signal(Descriptor counter) : counter_{std::move(counter)} {}
    Descriptor counter_;
};

}  // namespace railyard::platform

// Owned file descriptors, and the errors of system calls.
#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

#include "railyard/error.hpp"

namespace railyard::platform {

class Descriptor {
public:
    Descriptor() = default;
    /// A negative number, as from a call that failed, gives an empty descriptor.
    explicit Descriptor(int number) noexcept : number_{number} {}
    Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        reset(std::exchange(other.number_, -1));
        return *this;
    }
    ~Descriptor() { reset(); }

    [[nodiscard]] int get() const noexcept { return number_; }
    explicit operator bool() const noexcept { return number_ >= 0; }
    /// Closes what it holds, and leaves errno as it was.
    void reset(int number = -1) noexcept;

private:
    int number_ = -1;
};

/// The cause reads "`doing`: the system's words", so `doing` is such as "cannot open out.bin".
[[nodiscard]] Error system_error(std::string_view doing, int error_number = errno);

}  // namespace railyard::platform

// Starts a thread of a driver.
#pragma once

#include <string>
#include <system_error>
#include <utility>

#include "platform/signals_blocked.hpp"
#include "railyard/error.hpp"

namespace railyard::platform {

/// A std::thread or std::jthread that takes none of the program's signals. Throws Failure.
template <typename Thread, typename... Arguments>
[[nodiscard]] Thread start_thread(Arguments&&... arguments) try {
    const SignalsBlocked blocked;
    return Thread{std::forward<Arguments>(arguments)...};
} catch (const std::system_error& failure) {
    throw Failure{{Errc::no_resources, std::string{"cannot start a thread: "} + failure.what(),
                   "raise the limit on processes (ulimit -u)"}};
}

}  // namespace railyard::platform

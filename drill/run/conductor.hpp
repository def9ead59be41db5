// Carries a plan out.
#pragma once

#include <functional>

#include "drill/run/record.hpp"

namespace railyard::drill {

struct Audience {
    int stop_signals = -1;  ///< Once it is readable, the drill ends with Errc::cancelled.
    std::function<void(const Record&, const Entry&)> on_entry{};
    std::function<void(const Record&)> on_sample{};
};

/// The caller has one thread, and, unless the plan is for real hosts, has entered a lab. Throws Failure if
/// the drill cannot be held; one that goes badly gives a record like any other.
[[nodiscard]] Record conduct(const Plan& plan, const Audience& audience);

}  // namespace railyard::drill

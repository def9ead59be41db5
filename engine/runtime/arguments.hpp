// What is wrong with the arguments of a user's call, as far as that can be told before the loop sees them.
#pragma once

#include <optional>

#include "railyard/endpoint.hpp"

namespace railyard::engine {

struct AlarmCall {
    Duration delay;
    std::uint64_t user;
    Trigger trigger{};  ///< If there is one, `delay` is how long it is awaited.
};

[[nodiscard]] std::optional<Error> fault_in(Portal portal);

// `node` is the one that is called, whose counters alone may be named.
[[nodiscard]] std::optional<Error> fault_in(const Put& put, const std::shared_ptr<Runtime>& node);
[[nodiscard]] std::optional<Error> fault_in(const Get& get, const std::shared_ptr<Runtime>& node);
[[nodiscard]] std::optional<Error> fault_in(const Atomic& atomic, const std::shared_ptr<Runtime>& node);
[[nodiscard]] std::optional<Error> fault_in(const Post& post, const std::shared_ptr<Runtime>& node);
/// Of one that waits for a trigger.
[[nodiscard]] std::optional<Error> fault_in(const AlarmCall& alarm, const std::shared_ptr<Runtime>& node);

}  // namespace railyard::engine

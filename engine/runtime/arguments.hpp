// What is wrong with the arguments of a user's call, as far as that can be told before the loop sees them.
#pragma once

#include <optional>

#include "railyard/endpoint.hpp"

namespace railyard::engine {

[[nodiscard]] std::optional<Error> fault_in(Portal portal);
[[nodiscard]] std::optional<Error> fault_in(std::optional<Duration> timeout);

// `node` is the one that is called, whose counters alone may be named.
[[nodiscard]] std::optional<Error> fault_in(const Trigger& trigger, const std::shared_ptr<Runtime>& node);
[[nodiscard]] std::optional<Error> fault_in(const Put& put, const std::shared_ptr<Runtime>& node);
[[nodiscard]] std::optional<Error> fault_in(const Get& get, const std::shared_ptr<Runtime>& node);
[[nodiscard]] std::optional<Error> fault_in(const Atomic& atomic, const std::shared_ptr<Runtime>& node);
[[nodiscard]] std::optional<Error> fault_in(const Post& post, const std::shared_ptr<Runtime>& node);

}  // namespace railyard::engine

// Runs a step in a child process, so that a crash or a hang is a finding like any other.
#pragma once

#include <functional>
#include <memory>

#include "conformance/record.hpp"
#include "railyard/units.hpp"

namespace railyard::conformance {

/// The record always has an ending. The child is killed if its heartbeat stops for `timeout`.
[[nodiscard]] Result<std::shared_ptr<Record>> isolate(Duration timeout,
                                                      const std::function<void(Record&)>& step);

}  // namespace railyard::conformance

// Workloads of single operations: messages, GETs, atomics and echoes. They run on the node's loop.
#pragma once

#include "drill/load/job.hpp"
#include "railyard/node.hpp"

namespace railyard::drill {

// Both throw Failure.
[[nodiscard]] std::unique_ptr<Role> start_initiator(const Job& job, Node& node, const PeerId& target);
[[nodiscard]] std::unique_ptr<Role> start_target(const Job& job, Node& node);

}  // namespace railyard::drill

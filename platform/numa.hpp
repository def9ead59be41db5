// The host's NUMA nodes, and which of them a thread or a page is on.
#pragma once

#include <cstdint>
#include <vector>

namespace railyard::platform {

/// `[from][to]` by the nodes' numbers, with 0 where either is no node. Empty if the kernel does not say.
[[nodiscard]] std::vector<std::vector<std::uint8_t>> numa_distances();
/// The one node on which the calling thread may run; -1 if there are more.
[[nodiscard]] int bound_numa_node();
/// -1 if the page has not been touched yet, or the kernel does not say.
[[nodiscard]] int numa_node_at(const void* address);

}  // namespace railyard::platform

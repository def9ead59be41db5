// A node's status in Prometheus' text format. No label names a peer, so the series do not grow with the site.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "railyard/status.hpp"

namespace railyard::control {

// These name things alike for the metrics and for the command.

struct NamedCounter {
    const char* name;
    std::uint64_t value;
    const char* help;
};
[[nodiscard]] std::vector<NamedCounter> named_counters(const NodeStatus& status);
/// None, unless it forwards.
[[nodiscard]] std::vector<std::pair<const char*, BufferPoolStatus>> named_pools(const RouterStatus& router);
[[nodiscard]] bool leaves_by(const PathStatus& path, const InterfaceStatus& interface);
/// Every state is there.
[[nodiscard]] std::map<PathState, std::size_t> count_paths(const NodeStatus& status,
                                                           const InterfaceStatus& interface);

[[nodiscard]] std::string metrics_of(const NodeStatus& status, NetTypes types);

}  // namespace railyard::control

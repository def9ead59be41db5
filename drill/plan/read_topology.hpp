// The [[rail]] and [[host]] tables of a drill file.
#pragma once

#include "drill/plan/table.hpp"
#include "drill/plan/topology.hpp"

namespace railyard::drill {

/// Gives each port its address, and each host the nets, bond addresses and routes that it does not spell out.
/// Throws Failure.
[[nodiscard]] Topology read_topology(const Table& file);

/// This host alone, with a rail for each interface of its config, and no setting that would change the host.
/// Throws Failure.
[[nodiscard]] Topology real_topology(const Config& config);

}  // namespace railyard::drill

// A lab in the shape of one node's config: its interfaces and bonds, its gateways, and peers behind each.
#pragma once

#include <string>
#include <vector>

#include "conf/resolve.hpp"
#include "drill/plan/plan.hpp"
#include "importer/stand_ins.hpp"

namespace railyard::drill {

/// Something that may be a single point of failure, and the fault that takes it out.
struct Suspect {
    std::string name;
    PlannedFault fault;
};

/// Fills in the plan's topology, workloads and notes. `site` is what `config` resolves to, with `names`.
/// Throws Failure.
[[nodiscard]] std::vector<Suspect> mirror(const Config& config, const conf::Resolved& site,
                                          const importer::StandIns& names, Plan& plan);

}  // namespace railyard::drill

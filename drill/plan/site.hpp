// The search for a site's single points of failure.
#pragma once

#include <string>

#include "drill/plan/plan.hpp"

namespace railyard::drill {

/// Fails each interface, slave and gateway of the config in turn: in a lab that mirrors it, or, given a
/// `peer`, inside a node on this host. Throws Failure.
[[nodiscard]] Plan plan_site(Config config, const std::string& file, const std::string& peer);

}  // namespace railyard::drill

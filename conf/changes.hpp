// Which changes to its config a running node can take.
#pragma once

#include "conf/resolve.hpp"

namespace railyard::conf {

struct Version {
    const Config& config;
    const Resolved& resolved;
};

[[nodiscard]] Result<void> check_change(const Version& running, const Version& wanted);

}  // namespace railyard::conf

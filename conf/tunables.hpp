// Checks a net's tunables against what its driver declares.
#pragma once

#include <span>
#include <vector>

#include "conf/node_settings.hpp"
#include "conf/resolve.hpp"

namespace railyard::conf {

/// One setting for each tunable of the driver, after its tune(). A later value replaces an earlier one.
[[nodiscard]] Result<std::vector<Setting>> resolve_tunables(const ry_lnd& driver,
                                                            std::span<const TunableConfig> written);

/// The value that applies, in the tunable's own type.
[[nodiscard]] Scalar value_of(const Setting& setting);

}  // namespace railyard::conf

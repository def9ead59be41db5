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

[[nodiscard]] Setting default_of(const ry_tunable& tunable);
/// Checks the type and the range.
Result<void> assign(Setting& setting, const TunableConfig& written);
/// One setting for each that is declared. `noun` and `where` are for the error about a name that is not.
[[nodiscard]] Result<std::vector<Setting>> assign_all(std::span<const ry_tunable> declared,
                                                      std::span<const TunableConfig> written,
                                                      std::string_view noun, std::string_view where);
/// The result points into `settings`.
[[nodiscard]] std::vector<ry_setting> to_abi(std::span<const Setting> settings);

/// The value that applies, in the tunable's own type.
[[nodiscard]] Scalar value_of(const Setting& setting);

}  // namespace railyard::conf

// A [[bond]] of the config.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "platform/link_monitor.hpp"
#include "railyard/lnd.h"
#include "railyard/units.hpp"

namespace railyard::bond {

inline constexpr std::size_t most_slaves = 8;
inline constexpr TimePoint never = TimePoint::max();

/// A slave's place in the bond's `slaves`.
using SlaveIndex = std::size_t;

enum class Reselect : std::uint8_t { always, better, failure };

using platform::Subnet;

struct Settings {
    /// Throws Failure if the keys do not fit each other.
    [[nodiscard]] static Settings read(const std::string& name, const ry_setting* entry);

    std::vector<std::string> slaves{};
    std::optional<SlaveIndex> primary{};
    Reselect reselect = Reselect::always;
    Duration miimon{}, updelay{}, downdelay{};
    std::optional<Subnet> subnet{};  ///< Its `address` is the bond's own.
};

[[nodiscard]] std::span<const ry_tunable> keys();

/// "a, b, c"
[[nodiscard]] std::string join(std::span<const std::string> names);

}  // namespace railyard::bond

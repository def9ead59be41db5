// A [[bond]] of the config.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "platform/ip.hpp"
#include "railyard/lnd.h"
#include "railyard/units.hpp"

namespace railyard::bond {

inline constexpr std::size_t most_slaves = 8;
inline constexpr TimePoint never = TimePoint::max();

/// A slave's place in the bond's `slaves`.
using SlaveIndex = std::size_t;

enum class Reselect : std::uint8_t { always, better, failure };

struct Subnet {
    platform::IpAddress address;  ///< The bond's own.
    unsigned prefix_bits = 0;

    [[nodiscard]] bool holds(const platform::IpAddress& other) const;
    [[nodiscard]] std::string to_string() const;
};

struct Settings {
    /// Throws Failure if the keys do not fit each other.
    [[nodiscard]] static Settings read(const std::string& name, const ry_setting* entry);

    std::vector<std::string> slaves{};
    std::optional<SlaveIndex> primary{};
    Reselect reselect = Reselect::always;
    Duration miimon{}, updelay{}, downdelay{};
    std::optional<Subnet> subnet{};
};

[[nodiscard]] std::span<const ry_tunable> keys();

/// "a, b, c"
[[nodiscard]] std::string join(std::span<const std::string> names);

}  // namespace railyard::bond

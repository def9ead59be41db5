// Facts of a network device that netlink's link messages lack.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace railyard::platform {

/// 0 if the driver does not know.
[[nodiscard]] std::uint64_t bits_per_second(const std::string& device);
/// Asks the driver, whose event may come a second late. Nothing if it does not say.
[[nodiscard]] std::optional<bool> has_carrier(const std::string& device);
/// 0 if there is no such device.
[[nodiscard]] int mtu(const std::string& device);
/// -1 if unknown.
[[nodiscard]] int numa_node(const std::string& device);

}  // namespace railyard::platform

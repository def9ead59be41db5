// For drivers whose NIDs are IP addresses, and whose PIDs are ports.
#pragma once

#include <cstdint>
#include <optional>

#include "platform/ip.hpp"
#include "railyard/lnd.h"

namespace railyard::kit {

[[nodiscard]] inline platform::IpAddress address_of(const ry_nid& nid) {
    return platform::IpAddress{{nid.address, nid.extra_bytes == 0 ? 4U : 16U}};
}

/// `standard_port` is that of PID 12345.
[[nodiscard]] constexpr std::optional<std::uint16_t> port_of(std::uint32_t pid, std::uint16_t standard_port) {
    if (pid == RY_LUSTRE_PID) return standard_port;
    if (pid == 0 || pid > UINT16_MAX) return std::nullopt;
    return static_cast<std::uint16_t>(pid);
}

/// A call from or to PID 12345 comes from one of these, as in LNet.
inline constexpr std::uint16_t lowest_privileged_port = 512, highest_privileged_port = 1023;

[[nodiscard]] constexpr bool is_privileged(std::uint16_t port) { return port <= highest_privileged_port; }

/// The cure for a port that cannot be had.
inline constexpr const char* use_another_pid =
    "give this node a port of its own with `--pid N` (1024 to 65535), `--pid auto`, or `pid` in the config";

}  // namespace railyard::kit

// Keeps a driver off the NIDs of this host's kernel LNet.
//
// A Lustre server that meets a known NID with a new incarnation closes that NID's connections, and one that
// gets a push from it rewrites its record of the host.
#pragma once

#include <cstdint>
#include <functional>

#include "railyard/address.hpp"

namespace railyard::platform {

/// The kernel's driver for one type of net.
struct KernelDriver {
    const char* module;
    const char* port_parameter;  ///< Below /sys/module.
    std::uint16_t standard_port;
    /// Below /sys/module, if there is one: reads "none" if it has NIDs without listening on them.
    const char* accept_parameter;
};

inline constexpr KernelDriver ksocklnd{"ksocklnd", "lnet/parameters/accept_port", 988,
                                       "lnet/parameters/accept"};
inline constexpr KernelDriver ko2iblnd{"ko2iblnd", "ko2iblnd/parameters/service", 987, nullptr};

/// Whether the caller holds that port at the NID's address, or could bind it.
using PortProbe = std::function<bool(std::uint16_t port)>;

/// Fails if the kernel has the NID's address on a net of its type, or may have. Ask before taking PID 12345,
/// and before each call to it, since the kernel's LNet may start at any time.
[[nodiscard]] Result<void> keep_clear_of(const KernelDriver& driver, const Nid& nid,
                                         const PortProbe& is_free);

}  // namespace railyard::platform

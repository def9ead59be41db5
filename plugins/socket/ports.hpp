// Which port a PID has, and how an interface's sockets are bound.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/descriptor.hpp"
#include "platform/link_monitor.hpp"
#include "plugins/kit/ip_net.hpp"
#include "plugins/socket/settings.hpp"

namespace railyard::socklnd {

using kit::address_of;

class Ports {
public:
    Ports(const Settings& settings, const platform::LinkMonitor& host, std::uint64_t random);

    [[nodiscard]] std::optional<std::uint16_t> port_of(std::uint32_t pid) const;
    /// Picks a PID whose port is free on all of the host's addresses, and keeps other picks off it.
    [[nodiscard]] Result<std::uint32_t> pick_pid();

    /// The sockets on which callers of `pid` at `address` arrive. A second one is bound to the device.
    [[nodiscard]] Result<std::vector<platform::Descriptor>> listen(const platform::IpAddress& address,
                                                                   const platform::InterfaceState& interface,
                                                                   std::uint32_t pid) const;
    /// Tells that second one of the host's subnets as they are now.
    [[nodiscard]] bool steer(const platform::Descriptor& twin,
                             const platform::InterfaceState& interface) const;

    /// Fails if this host's kernel LNet has `nid`, or may have.
    [[nodiscard]] Result<void> keep_clear_of_kernel(const ry_nid& nid, bool holds_standard_port) const;

    struct Call {
        platform::Descriptor socket;  ///< Connecting; or empty, with `error` set to an errno.
        int error = 0;
        bool is_privileged = false;
    };
    /// `peer` must have a port.
    [[nodiscard]] Call call(const ry_process& self, const std::string& device, const ry_process& peer);
    /// Where a call counts as coming from, given that call() on this host uses the callee's address.
    [[nodiscard]] platform::SocketAddress origin(const platform::SocketAddress& from, const ry_nid& self,
                                                 const ry_nid& caller) const;

private:
    [[nodiscard]] platform::Descriptor open(int family) const;
    [[nodiscard]] Call call_from(const platform::SocketAddress& from, const std::string& device,
                                 const platform::SocketAddress& to) const;

    const Settings& settings_;
    const platform::LinkMonitor& host_;
    platform::Descriptor reservation_;
    std::uint64_t privileged_calls_;
};

}  // namespace railyard::socklnd

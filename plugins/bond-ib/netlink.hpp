// The changes that a bond makes to the host. Each function throws Failure.
#pragma once

#include <cstdint>
#include <memory>

#include "platform/link_monitor.hpp"

struct nl_sock;

namespace railyard::bond {

class Netlink {
public:
    using Assignment = platform::LinkMonitor::Assignment;

    Netlink();

    /// A `broadcast` of 0.0.0.0 is none.
    void add(const Assignment& assignment, const platform::IpAddress& broadcast = {});
    [[nodiscard]] platform::IpAddress broadcast_of(const Assignment& assignment);
    /// Whether somebody has added a route that would go with the address. `is_last` on its device.
    [[nodiscard]] bool has_routes_by(const Assignment& assignment, bool is_last);
    /// Harmless if it is gone already.
    void remove(const Assignment& assignment);
    /// A device's IPv4 sysctl, by its IPV4_DEVCONF number. Containers often have /proc/sys read-only.
    [[nodiscard]] std::uint32_t setting(int device, unsigned key);
    void set(int device, unsigned key, std::uint32_t value);
    void set_active_slave(int bond, int slave);

private:
    std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_;
};

}  // namespace railyard::bond

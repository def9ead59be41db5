// Which of an interface's two listeners takes a caller who comes in by the device.
#pragma once

#include <span>

#include "platform/descriptor.hpp"
#include "platform/link_monitor.hpp"

namespace railyard::socklnd {

/// The twin, which is bound to the device, takes all but those on the host's `other` subnets. A kernel pairs
/// any two NIDs of a net, so it calls from there too, and only the routing table can find the way back.
/// `twin` must have joined the other listener's SO_REUSEPORT group, as its second member.
bool steer_callers(const platform::Descriptor& twin, const platform::Subnet& own,
                   std::span<const platform::Subnet> other);

}  // namespace railyard::socklnd

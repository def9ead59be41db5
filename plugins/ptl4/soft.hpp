// What the software provider's extensions make possible. No other library's build has it.
#pragma once

#include "plugins/ptl4/provider.hpp"

namespace railyard::ptl4 {

/// The network device behind an adapter's number, or else the one of that name. Throws Failure.
[[nodiscard]] std::unique_ptr<Device> make_network_device(std::optional<std::uint32_t> number,
                                                          const std::string& name);

/// The library gets the user's memory, and is called from the node's loop.
[[nodiscard]] std::unique_ptr<Adapter> make_direct(std::unique_ptr<Library> library);

}  // namespace railyard::ptl4

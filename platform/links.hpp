// The host's network interfaces.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace railyard::platform {

/// Every device, and every alias label such as `rail1:0`.
[[nodiscard]] std::vector<std::string> interface_names();
/// Each IP address as text, after the name of its interface.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> own_addresses();

}  // namespace railyard::platform

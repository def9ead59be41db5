// The host's network interfaces.
#pragma once

#include <string>
#include <vector>

namespace railyard::platform {

/// Every device, and every alias label such as `rail1:0`.
[[nodiscard]] std::vector<std::string> interface_names();

}  // namespace railyard::platform

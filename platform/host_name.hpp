// The system's name service.
#pragma once

#include <string>
#include <vector>

#include "railyard/error.hpp"

namespace railyard::platform {

/// Those that could be in a NID, as text: at least one, and IPv4 first. It may block for seconds.
[[nodiscard]] Result<std::vector<std::string>> addresses_of(const std::string& host);

}  // namespace railyard::platform

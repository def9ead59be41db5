// A TOML document to a Config. What depends on the drivers is left to resolve().
#pragma once

#include <string_view>

#include "conf/document.hpp"
#include "railyard/config.hpp"

namespace railyard::conf {

/// `name` stands for the file in errors.
[[nodiscard]] Result<Config> to_config(const Value& document, std::string_view name);

}  // namespace railyard::conf

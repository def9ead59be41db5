// What the `show` verbs have, under the names and in the nesting of lnetctl's output.
#pragma once

#include <string>

#include "cli/json.hpp"

namespace railyard::cli {

[[nodiscard]] Json::Object nets_shape(const Json& interfaces);
[[nodiscard]] Json::Object peers_shape(const Json& peers);
[[nodiscard]] Json::Object routes_shape(const Json& routes);
[[nodiscard]] Json::Object udsp_shape(const Json& rules);
[[nodiscard]] Json::Object stats_shape(const Json& counters);
[[nodiscard]] Json::Object global_shape(const Json& settings);

[[nodiscard]] std::string show_yaml(const Json::Object& object);

}  // namespace railyard::cli

// The members of a node's JSON, as people read them.
#pragma once

#include <string>

#include "cli/json.hpp"

namespace railyard::cli {

/// Any scalar. Null is empty.
[[nodiscard]] std::string cell(const Json& value);
[[nodiscard]] std::string bytes_cell(const Json& bytes);
/// Zero is empty.
[[nodiscard]] std::string rate_cell(const Json& mbit_per_s);
[[nodiscard]] std::string time_cell(double seconds);
/// Such as "3 of 8, lowest 0".
[[nodiscard]] std::string credits_cell(const Json& credits);
/// The same for an interface, whose driver may apply a limit that the engine does not know.
[[nodiscard]] std::string interface_credits_cell(const Json& interface);
/// Such as "rail0 to 198.18.0.2@tcp", and its gateway if it has one.
[[nodiscard]] std::string path_cell(const Json& path);
/// Its primary NID, behind its PID unless that is 12345.
[[nodiscard]] std::string peer_cell(const Json& peer);

}  // namespace railyard::cli

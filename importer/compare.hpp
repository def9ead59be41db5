// Checks several nodes' configurations against each other.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "importer/checked_node.hpp"

namespace railyard::importer {

struct Comparison {
    std::vector<Error> faults;    ///< Some traffic cannot work.
    std::vector<Error> warnings;  ///< It works, but not as written; or a file that would tell is not given.
};

[[nodiscard]] Comparison compare(std::span<const CheckedNode> nodes);

/// The net's setting of that name, or null.
[[nodiscard]] const conf::Setting* setting_of(const conf::ResolvedNet& net, std::string_view name);

}  // namespace railyard::importer

// Checks several nodes' configurations against each other.
#pragma once

#include <span>
#include <vector>

#include "importer/checked_node.hpp"

namespace railyard::importer {

struct Comparison {
    std::vector<Error> faults;    ///< Some traffic cannot work.
    std::vector<Error> warnings;  ///< It works, but not as written; or a file that would tell is not given.
};

[[nodiscard]] Comparison compare(std::span<const CheckedNode> nodes);

}  // namespace railyard::importer

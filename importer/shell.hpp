// A file of shell assignments, read without running it.
#pragma once

#include "importer/site.hpp"

namespace railyard::importer {

struct Assignment {
    std::string name;
    std::string value;
    std::string place;
    bool needs_shell = false;  ///< It uses another variable or a command.
};

/// Each name once, with its last value. Throws Failure.
[[nodiscard]] std::vector<Assignment> read_assignments(const File& file, Notes& notes);

}  // namespace railyard::importer

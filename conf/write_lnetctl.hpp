// A Config as YAML that `lnetctl import` takes.
#pragma once

#include <string>
#include <vector>

#include "railyard/config.hpp"

namespace railyard::conf {

struct Export {
    std::string yaml;
    std::vector<Error> warnings;  ///< What lnetctl cannot be told. They also head the YAML, as comments.
};

/// Gives what was written, with no default filled in. `types` are those that the plugins serve; with none,
/// all count as served.
[[nodiscard]] Export write_lnetctl(const Config& config, NetTypes types = {});

}  // namespace railyard::conf

// The YAML of lnetctl, from 2.7 to 2.17, whether exported or written by hand.
#pragma once

#include "importer/gatherer.hpp"

namespace railyard::importer {

/// Whether it is one of lnetctl's top-level keys.
[[nodiscard]] bool is_lnetctl_section(std::string_view key);

/// Throws Failure.
void read_lnetctl(const File& file, Gatherer& gatherer);

}  // namespace railyard::importer

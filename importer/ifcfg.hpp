// The ifcfg files of bonds and their slaves, as Red Hat and SUSE write them.
#pragma once

#include <span>

#include "importer/gatherer.hpp"

namespace railyard::importer {

/// All at once, since a bond and its slaves have a file each. Throws Failure.
void read_ifcfg(std::span<const File* const> files, Gatherer& gatherer);

/// What follows `ifcfg-` in the file's own name, if that starts so.
[[nodiscard]] std::optional<std::string_view> ifcfg_suffix(std::string_view path);

}  // namespace railyard::importer

// YAML as a plain tree, in which a key may repeat and every scalar is text.
#pragma once

#include "conf/document.hpp"
#include "importer/site.hpp"

namespace railyard::importer {

inline constexpr std::size_t max_aliased_values = 100'000;

/// A list of the file's documents. Keys that are not `is_wanted` are passed over with all that is under them,
/// since most of an export is statistics. Throws Failure.
[[nodiscard]] conf::Value parse_yaml(const File& file, bool (*is_wanted)(std::string_view key));

}  // namespace railyard::importer

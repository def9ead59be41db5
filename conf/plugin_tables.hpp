// The top-level tables that plugins declare, such as [[bond]].
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conf/document.hpp"
#include "conf/resolve.hpp"

namespace railyard::conf {

/// Only the plugins can tell for sure. This rules out the config's own keys, and slips for them.
[[nodiscard]] bool is_plugin_table(const Value& value, std::span<const std::string> own_keys);

/// `file` stands for the document in errors.
[[nodiscard]] Result<std::vector<TableEntry>> read_entries(const Value& table, std::string_view file);

/// Checks the entries against what the drivers declare, and adds them to `resolved`, which has its nets.
Result<void> resolve_entries(std::span<const TableEntry> entries, std::span<const ry_lnd* const> drivers,
                             Resolved& resolved);

}  // namespace railyard::conf

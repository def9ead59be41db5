// A Config as TOML that reads back the same.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "conf/node_settings.hpp"

namespace railyard::conf {

/// Comments for the ends of lines, by the place and the name of a setting. A key of [node] has no place.
using Remarks = std::map<std::pair<std::string, std::string>, std::string>;

/// Leaves out what has its default and was not written.
[[nodiscard]] std::string write_toml(const Config& config, const Remarks& remarks = {});

/// Whether the key was written, or has another value than its default.
[[nodiscard]] bool is_set(const NodeSetting& setting, const Config& config);

/// `key = value`, and any comment.
[[nodiscard]] std::string toml_line(std::string_view key, const Scalar& value, std::string_view comment = {});
[[nodiscard]] std::string toml_list(std::span<const std::string> texts);
/// Each of its lines after a `#`, with nothing that could end a comment early. YAML takes it too.
[[nodiscard]] std::string as_comment(std::string_view text);
/// As in "[0,1]", or empty for none.
[[nodiscard]] std::string cpt_list(std::span<const std::uint32_t> cpts);
/// Each as in "ib0[0,1]".
[[nodiscard]] std::vector<std::string> names_with_cpts(std::span<const InterfaceConfig> interfaces);

}  // namespace railyard::conf

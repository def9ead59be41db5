// Ranges in a configuration, with errors that give their place.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "wire/nid_range.hpp"

namespace railyard::conf {

inline constexpr std::uint32_t max_cpt = 1023;

[[nodiscard]] Result<wire::NidRange> parse_range(std::string_view key, std::string_view text,
                                                 const std::string& place, NetTypes types);

/// `[0,2-6/2]`, sorted. `[*]` gives none, which stands for all.
[[nodiscard]] Result<std::vector<std::uint32_t>> parse_cpts(std::string_view text, const std::string& place);

}  // namespace railyard::conf

// The rules of a selection policy, checked and kept in order.
#pragma once

#include <cstddef>
#include <vector>

#include "railyard/config.hpp"
#include "wire/udsp_rule.hpp"

namespace railyard::conf {

inline constexpr std::size_t max_udsp_rules = 1024;

[[nodiscard]] Result<wire::UdspRule> parse_rule(const UdspConfig& written, NetTypes types);

/// Puts it last. As in LNet, a rule with the selectors of another only updates its priority.
Result<void> add_rule(std::vector<wire::UdspRule>& rules, wire::UdspRule rule);

}  // namespace railyard::conf

// How much the site's rules (UDSP) and routes prefer one path to another.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>

#include "wire/udsp_rule.hpp"

namespace railyard::selection {

/// The first hop of a routed path.
struct Via {
    std::span<const Nid> gateway;  ///< All its NIDs: a rule may name it by any.
    std::uint32_t priority = 0;    ///< Of the route.
    std::uint8_t hops = 1;
};

/// The lower is preferred. Work goes to the lowest among the paths that are up, so no rule forbids a path.
struct Preference {
    bool is_last_resort = false;
    bool is_routed = false;
    std::array<wire::Priority, 8> tests{};  ///< In LNet's order: each only breaks a tie of those before.
    bool is_paired = false;                 ///< A rule names both its ends.

    friend auto operator<=>(const Preference&, const Preference&) = default;
};

/// `remote` is the final NID. Of the rules that rank the same thing, the first that matches counts.
[[nodiscard]] Preference prefer(std::span<const wire::UdspRule> rules, const Nid& local, const Nid& remote,
                                const std::optional<Via>& via = {});

}  // namespace railyard::selection

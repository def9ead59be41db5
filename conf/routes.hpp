// The routes of a configuration, one for each net and gateway.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "railyard/config.hpp"

namespace railyard::conf {

struct Route {
    Net net;
    PeerId gateway;
    std::optional<std::uint8_t> hops{};  ///< Unset ranks as 1.
    std::uint32_t priority = 0;          ///< 0 is the best.
    std::string place{};
};

inline constexpr std::size_t max_routes = 65'535;

/// With its ranges listed, the net changing slowest.
[[nodiscard]] Result<std::vector<Route>> parse_routes(const RouteConfig& written, NetTypes types);

}  // namespace railyard::conf

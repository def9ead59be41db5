// Which paths a peer should have: pairs on the nets that we share, and ways through gateways.
#pragma once

#include <vector>

#include "engine/paths/path.hpp"

namespace railyard::engine {

struct Route;

struct PlannedPath {
    Interface* interface = nullptr;
    Nid remote;
    Role role{};
    selection::Preference preference;
    Path* hop = nullptr;  ///< These two, if it is routed.
    const Route* route = nullptr;
};

/// The best first, and no more than a peer may have. One path may be there twice, for two routes.
[[nodiscard]] std::vector<PlannedPath> plan_paths(const Peer& peer);

}  // namespace railyard::engine

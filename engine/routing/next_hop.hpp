// Which path a router takes next, for a message that is not its own.
#pragma once

#include "engine/paths/path.hpp"

namespace railyard::engine {

struct Core;
struct Route;

struct NextHop {
    Path* path = nullptr;    ///< Null if there is no way.
    Route* route = nullptr;  ///< Null on the last hop, where the path's NID takes the destination's place.
};

/// Never leads back to `from`, the last hop.
[[nodiscard]] NextHop next_hop(Core& core, const PeerId& destination, const PeerId& from);

}  // namespace railyard::engine

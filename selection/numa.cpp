#include "selection/numa.hpp"

#include <algorithm>
#include <limits>

namespace railyard::selection {

Distance NumaMap::distance(NumaNode memory, std::span<const std::uint32_t> cpts, NumaNode device,
                           std::uint32_t range) const {
    const auto from = static_cast<std::size_t>(memory);
    std::uint32_t nearest = 0;
    for (const std::uint32_t cpt : cpts) {
        if (const std::uint32_t found = between(from, cpt); found != 0 && (nearest == 0 || found < nearest)) {
            nearest = found;
        }
    }
    if (nearest == 0) nearest = between(from, static_cast<std::size_t>(device));
    return static_cast<Distance>(std::clamp<std::uint32_t>(std::max(nearest, range),
                                                           static_cast<std::uint32_t>(Distance::local),
                                                           std::numeric_limits<std::uint8_t>::max()));
}

}  // namespace railyard::selection

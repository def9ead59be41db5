// Where the node's thread and its interfaces are, on a host with several NUMA nodes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/drivers/interface.hpp"
#include "selection/numa.hpp"

namespace railyard::engine {

class Locality {
public:
    /// Memory whose node is not known counts as being at `home`.
    void set_host(selection::NumaMap map, selection::NumaNode home) {
        map_ = std::move(map);
        home_ = home;
    }

    void set_cpts(const Interface& interface, std::vector<std::uint32_t> cpts) {
        cpts_.resize(std::max(cpts_.size(), interface.index() + 1));
        cpts_[interface.index()] = std::move(cpts);
    }

    [[nodiscard]] bool matters() const { return map_.has_several_nodes(); }

    [[nodiscard]] selection::Distance distance(selection::NumaNode memory, const Interface& interface,
                                               std::uint32_t range) const {
        return map_.distance(memory == selection::NumaNode::unknown ? home_ : memory,
                             cpts_[interface.index()], selection::NumaNode{interface.info().numa_node},
                             range);
    }

private:
    selection::NumaMap map_;
    selection::NumaNode home_ = selection::NumaNode::unknown;
    std::vector<std::vector<std::uint32_t>> cpts_;  ///< By the index of the interface.
};

}  // namespace railyard::engine

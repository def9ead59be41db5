// How far an interface is from a message's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace railyard::selection {

enum class NumaNode : std::int32_t { unknown = -1 };

/// As the firmware gives it: a multiple of a tenth of the distance within one node.
enum class Distance : std::uint8_t { local = 10 };

class NumaMap {
public:
    /// `distances[from][to]`, with 0 where either is no node.
    explicit NumaMap(std::vector<std::vector<std::uint8_t>> distances = {})
        : distances_{std::move(distances)} {}

    [[nodiscard]] bool has_several_nodes() const { return distances_.size() > 1; }

    /// To the nearest of an interface's `cpts` that is a node, or else to its `device`. What is not known
    /// counts as local, and what is below `range` as equal to it.
    [[nodiscard]] Distance distance(NumaNode memory, std::span<const std::uint32_t> cpts, NumaNode device,
                                    std::uint32_t range) const;

private:
    [[nodiscard]] std::uint32_t between(std::size_t from, std::size_t to) const {
        return from < distances_.size() && to < distances_[from].size() ? distances_[from][to] : 0;
    }

    std::vector<std::vector<std::uint8_t>> distances_;
};

}  // namespace railyard::selection

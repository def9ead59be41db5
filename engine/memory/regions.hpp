// Memory that the user has registered with every interface.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/drivers/interface.hpp"
#include "railyard/memory.hpp"
#include "selection/numa.hpp"

namespace railyard::engine {

class Regions {
public:
    explicit Regions(const Interfaces& interfaces) : interfaces_{interfaces} {}

    /// The region starts with one user: its handle.
    [[nodiscard]] Result<RegionId> add(std::span<std::byte> memory);
    void place(RegionId id, selection::NumaNode node);
    [[nodiscard]] selection::NumaNode numa_node(const ry_region& region) const {
        return slots_[region.index]->numa_node;
    }
    /// For an interface that starts late.
    Result<void> register_all_with(Interface& interface) const;
    /// Counts one more user. Gives nothing if the region has ended, or does not hold `part`.
    [[nodiscard]] const ry_region* use(RegionId id, std::span<const std::byte> part);
    void release(const ry_region& region);
    void release(RegionId id);
    /// Tells the drivers of regions that have lost their last user. Not from inside a driver's call.
    void sweep();

private:
    struct Slot {
        ry_region region{};
        RegionId id = RegionId::none;
        std::uint64_t users = 0;
        selection::NumaNode numa_node = selection::NumaNode::unknown;
    };

    const Interfaces& interfaces_;
    std::vector<std::unique_ptr<Slot>> slots_;
    std::vector<std::uint32_t> unused_;
    std::vector<std::uint32_t> free_;
    std::uint64_t serial_ = 0;
};

}  // namespace railyard::engine

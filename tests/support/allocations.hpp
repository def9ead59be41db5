// Makes chosen allocations of this thread fail, in the library and its plugins alike.
#pragma once

#include <cstdint>

namespace railyard::test {

/// Whether one allocation fails, or all after it too.
enum class Shortage : std::uint8_t { brief, lasting };

/// Counts allocations down while it lives. The one that finds `left` at 0 fails, and leaves it negative.
class FailingAllocation {
public:
    explicit FailingAllocation(std::int64_t& left, Shortage shortage = Shortage::brief);
    FailingAllocation(const FailingAllocation&) = delete;
    FailingAllocation& operator=(const FailingAllocation&) = delete;
    ~FailingAllocation();
};

/// What `work` gives while no allocation succeeds.
auto with_no_memory(const auto& work) {
    std::int64_t left = 0;
    const FailingAllocation failing{left, Shortage::lasting};
    return work();
}

}  // namespace railyard::test

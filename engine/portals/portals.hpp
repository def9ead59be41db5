// Finds the posted buffer for a peer's operation.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>

#include "engine/base/timer.hpp"
#include "engine/portals/entry.hpp"
#include "wire/header.hpp"

namespace railyard::engine {

class Portals {
public:
    Portals(Regions& regions, TimerQueue& timers, const TimePoint& now)
        : regions_{regions}, now_{now}, catch_up_timer_{timers, this, Calling<&Portals::look_for_room>{}} {}

    void post(const Owner& owner, const Post& post);
    void set_lazy(Portal portal, bool lazy) { lazy_[static_cast<std::size_t>(portal)] = lazy; }

    /// The node is stopping. A peer's operations wait, so that they end for that reason and not as unmatched.
    void make_all_wait() { is_stopping_ = true; }

    /// If granted, `claim` holds the range.
    [[nodiscard]] Match match(const Demand& demand, Claim& claim);

    /// Buffers that were posted on lazy portals, or whose owner has caught up with its events, and that
    /// waiting operations have not been told of.
    [[nodiscard]] List<Entry, Fresh>& fresh() { return fresh_; }

private:
    List<Entry>& exact_list(Portal portal, std::uint64_t match_bits);
    void look_for_room();

    Regions& regions_;
    const TimePoint& now_;
    Pool<Entry> pool_;
    /// Entries that ignore no bits are hashed, so that thousands of reply buffers cost no search.
    Buckets<Entry, Queued, 4096> exact_;
    std::array<List<Entry>, wire::portal_count> wild_;
    List<Entry, Fresh> fresh_;
    List<Entry, Fresh> behind_;  ///< They turned an operation away, for want of room for its event.
    Timer catch_up_timer_;
    std::bitset<wire::portal_count> lazy_;
    std::int64_t posted_ = 0;
    bool is_stopping_ = false;
};

}  // namespace railyard::engine

// Finds the posted buffer for a peer's operation.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>

#include "engine/portals/entry.hpp"
#include "wire/header.hpp"

namespace railyard::engine {

enum class Match : std::uint8_t {
    granted,
    none,
    too_big,
    later,  ///< The portal is lazy, or the buffer's owner is behind with its events.
};

class Portals {
public:
    explicit Portals(Regions& regions) : regions_{regions} {}

    void post(const Owner& owner, const Post& post);
    void set_lazy(Portal portal, bool lazy) { lazy_[static_cast<std::size_t>(portal)] = lazy; }

    /// If granted, `claim` holds the range.
    [[nodiscard]] Match match(const Demand& demand, Claim& claim);

    /// Buffers that were posted on lazy portals, and that waiting operations have not been told of.
    [[nodiscard]] List<Entry, Fresh>& fresh() { return fresh_; }

private:
    List<Entry>& exact_list(Portal portal, std::uint64_t match_bits);

    Regions& regions_;
    Pool<Entry> pool_;
    /// Entries that ignore no bits are hashed, so that thousands of reply buffers cost no search.
    Buckets<Entry, Queued, 4096> exact_;
    std::array<List<Entry>, wire::portal_count> wild_;
    List<Entry, Fresh> fresh_;
    std::bitset<wire::portal_count> lazy_;
    std::int64_t posted_ = 0;
};

}  // namespace railyard::engine

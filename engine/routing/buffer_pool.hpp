// A router's buffers of one size. Their memory comes as the load needs it, and goes when it has passed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/memory/regions.hpp"

namespace railyard::engine {

class BufferPool {
public:
    BufferPool(Regions& regions, Bytes size, const std::uint32_t& limit)
        : regions_{regions}, size_{size}, limit_{limit} {}

    [[nodiscard]] Bytes buffer_size() const { return size_; }
    [[nodiscard]] std::uint32_t free() const { return limit_ - std::min(limit_, in_use_); }
    /// One can be taken without grow().
    [[nodiscard]] bool has_one_ready() const { return size_.is_zero() || !ready_.empty(); }
    [[nodiscard]] BufferPoolStatus status() const { return {size_, limit_, in_use_, most_in_use_}; }

    [[nodiscard]] ry_segment take();
    void give_back(const ry_segment& buffer);

    // These call the drivers, so not from inside one.
    /// An error means that the new buffers are not registered, and so slower; or that there are none.
    Result<void> grow();
    /// Gives all its memory back, unless a buffer has been in use since the last call.
    void release_if_unused();
    [[nodiscard]] bool has_memory() const { return !slabs_.empty(); }

private:
    struct alignas(4096) Pages {
        std::array<std::byte, RY_MTU_BYTES> bytes;
    };
    struct Slab {
        std::unique_ptr<Pages> pages;
        const ry_region* region = nullptr;
    };

    Regions& regions_;
    Bytes size_;
    const std::uint32_t& limit_;
    std::uint32_t in_use_ = 0;
    std::uint32_t most_in_use_ = 0;
    bool was_used_ = false;
    std::vector<Slab> slabs_;
    std::vector<ry_segment> ready_;  ///< The last that was used is the next, while it is still in the cache.
};

}  // namespace railyard::engine

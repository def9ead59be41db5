// A user's buffer, in the form that drivers take.
#pragma once

#include <algorithm>
#include <vector>

#include "engine/memory/regions.hpp"
#include "railyard/lnd.h"
#include "railyard/memory.hpp"

namespace railyard::engine {

/// Keeps the buffer's regions registered for as long as it lives.
class UserMemory {
public:
    template <typename Byte>
    UserMemory(Regions& regions, const BasicBuffer<Byte>& buffer) : regions_{regions} {
        buffer.for_each_segment([this](const auto& segment) { add(segment.bytes, segment.region); });
    }
    UserMemory(const UserMemory&) = delete;
    UserMemory& operator=(const UserMemory&) = delete;
    ~UserMemory() {
        for (const ry_segment& segment : segments()) {
            if (segment.region != nullptr) regions_.release(*segment.region);
        }
    }

    [[nodiscard]] Bytes size() const { return size_; }
    /// That of its first region.
    [[nodiscard]] selection::NumaNode numa_node() const {
        return only_.region != nullptr ? regions_.numa_node(*only_.region) : selection::NumaNode::unknown;
    }

    /// A part of at most RY_MTU_BYTES, which must lie inside.
    [[nodiscard]] ry_buffer window(Bytes offset, Bytes length) const {
        if (length.is_zero()) return {};
        const auto count = static_cast<std::uint32_t>(length.count());
        if (several_.empty()) return {&only_, offset.count(), count};
        const auto start = std::ranges::upper_bound(starts_, offset) - 1;
        return {several_.data() + (start - starts_.begin()), (offset - *start).count(), count};
    }

private:
    [[nodiscard]] std::span<const ry_segment> segments() const {
        return several_.empty() ? std::span{&only_, 1} : std::span{several_};
    }

    void add(std::span<const std::byte> bytes, RegionId region) {
        // The ABI has one segment type for sources and sinks. No driver writes to a source.
        const ry_segment segment{const_cast<std::byte*>(bytes.data()), bytes.size(),
                                 region == RegionId::none ? nullptr : regions_.use(region, bytes)};
        if (size_.is_zero()) {
            only_ = segment;
        } else {
            if (several_.empty()) {
                several_.push_back(only_);
                starts_.emplace_back();
            }
            several_.push_back(segment);
            starts_.push_back(size_);
        }
        size_ += Bytes{bytes.size()};
    }

    Regions& regions_;
    Bytes size_;
    ry_segment only_{};
    std::vector<ry_segment> several_;
    std::vector<Bytes> starts_;
};

}  // namespace railyard::engine

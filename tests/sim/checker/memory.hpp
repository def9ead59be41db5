// A user's buffer, whose right contents are always known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "railyard/node.hpp"

namespace railyard::sim {

/// An endless run of random bytes. No two look alike, at any shift that a test could bring about.
enum class Content : std::uint64_t {};

struct Shape {
    unsigned segments = 1;    ///< Scatter-gather, with guard bytes in between.
    bool registered = false;  ///< In a Region.
};

class Memory {
public:
    struct Range {
        Bytes offset;
        Bytes length;
    };

    Memory(Bytes size, Shape shape, Content content, Node& node);

    [[nodiscard]] Bytes size() const { return size_; }
    [[nodiscard]] Range whole() const { return {0_B, size_}; }
    [[nodiscard]] Buffer buffer() const;
    /// From the range's first byte to its last, with any guard bytes between.
    [[nodiscard]] std::span<const std::byte> extent(Range range) const;
    void end_registration() { region_.reset(); }

    [[nodiscard]] std::vector<std::byte> bytes() const;
    /// Whether the range has the start of `content`.
    [[nodiscard]] bool has(Range range, Content content) const;
    /// Whether it has its own content throughout, and its guards are whole.
    [[nodiscard]] bool is_intact() const;
    /// Puts its own content back.
    void restore(Range range);
    /// Makes `content` its own.
    void refill(Content content);

    [[nodiscard]] std::uint64_t digest(Range range) const;
    [[nodiscard]] static std::uint64_t digest(Content content, Range range);

private:
    [[nodiscard]] std::uint64_t place_of(std::uint64_t position) const;
    template <typename Visitor>
    void for_each_part(Range range, const Visitor& visit) const;

    Bytes size_;
    std::uint64_t segment_bytes_;
    Content content_;
    std::unique_ptr<std::byte[]> block_;
    std::optional<Region> region_;
};

}  // namespace railyard::sim

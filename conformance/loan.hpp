// A ry_msg and its memory, laid out so that a stray access shows.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "conformance/record.hpp"
#include "railyard/lnd.h"

namespace railyard::conformance {

enum class Registered : std::uint8_t { no, wholly, partly };

struct Shape {
    std::uint32_t length = 0;
    std::uint32_t piece = 0;   ///< The length of a segment; 0 for a single one.
    std::uint32_t offset = 0;  ///< Into the first segment.
    std::uint32_t spare = 0;   ///< What the segments hold beyond the buffer's end.
    Registered registered = Registered::no;
};

/// Hands out pages, and never the same ones twice.
class Arena {
public:
    explicit Arena(Record& record);
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;
    ~Arena();

    [[nodiscard]] std::span<std::uint8_t> take(std::size_t size);
    void protect(std::span<std::uint8_t> pages, int access) const;

private:
    Record& record_;
    std::uint8_t* base_;
    std::size_t used_ = 0;
};

/// Its segments lie in falling order, at odd addresses, with guard bytes around each.
class Loan {
public:
    /// Fills the guards, and a sink until something is placed in it.
    static constexpr std::uint8_t blank = 0xa5;
    /// Fills what was given back.
    static constexpr std::uint8_t poison = 0xdd;

    Loan(Arena& arena, const Shape& shape);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    [[nodiscard]] ry_msg* msg() const { return reinterpret_cast<ry_msg*>(pages_.data()); }
    [[nodiscard]] std::uint32_t length() const { return buffer_.length; }
    [[nodiscard]] std::span<ry_region> regions() { return std::span{regions_}.first(region_count_); }
    void fill(std::span<const std::uint8_t> bytes);

    struct Contents {
        std::vector<std::uint8_t> bytes;
        bool are_guards_whole = true;
    };
    /// Poisons the memory, which shows what a device does later, and forbids it to the processor.
    Contents seal();
    [[nodiscard]] bool is_sealed() const { return is_sealed_; }
    /// Opens it again. False if something wrote to it meanwhile.
    [[nodiscard]] bool unseal();

    bool is_held = false;  ///< By the plugin.
    bool is_fenced = false;
    std::optional<ry_outcome> outcome;
    std::uint32_t fetched = 0;

private:
    void assign_regions(Registered registered);

    const Arena& arena_;
    std::span<std::uint8_t> pages_;
    std::span<std::uint8_t> data_;
    std::vector<ry_segment> segments_;  ///< The plugin gets a copy, in the pages.
    ry_buffer buffer_{};
    std::array<ry_region, 2> regions_{};
    std::size_t region_count_ = 0;
    bool is_sealed_ = false;
};

}  // namespace railyard::conformance

// What BRW moves, and its check.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "services/lst/message.hpp"

namespace railyard::lst {

/// Every word is set, which satisfies any check with any page size.
void fill_with_pattern(std::span<std::byte> data, wire::ByteOrder order = wire::ByteOrder::little);
/// So that data which never came shows.
void poison(std::span<std::byte> sink, Check check);
/// `order` is the filler's. Its page size is unknown, so `simple` looks only at the first and last word.
[[nodiscard]] bool has_pattern(std::span<const std::byte> data, Check check, wire::ByteOrder order);

/// Any number of transfers may use these at once.
struct SharedBuffers {
    SharedBuffers() { fill_with_pattern(source); }

    std::vector<std::byte> source = std::vector<std::byte>(max_length.count());
    /// For what is not checked.
    std::vector<std::byte> sink = std::vector<std::byte>(max_length.count());
};

}  // namespace railyard::lst

// Numbers that tell apart the users of one portal, with no table that they would have to share.
#pragma once

#include <cstdint>

namespace railyard::support {

inline constexpr unsigned id_bits = 48;
inline constexpr std::uint64_t id_mask = (std::uint64_t{1} << id_bits) - 1;

/// At most `id_mask`.
[[nodiscard]] std::uint64_t random_id();

}  // namespace railyard::support

// One rule of a user-defined selection policy (UDSP). conf/ reads rules, and selection/ applies them.
#pragma once

#include <cstdint>
#include <optional>

#include "wire/nid_range.hpp"

namespace railyard::wire {

/// The lower is preferred.
enum class Priority : std::uint64_t {
    best = 0,
    unranked = 0xffff'ffff,  ///< No rule applies. A user's rules lie below this.
    last_resort,             ///< Of a net with `fallback = true`.
};

/// It has `src`, `dst`, both of them, or `dst` and `rte`.
struct UdspRule {
    std::optional<NidRange> src{};  ///< Local nets or NIDs.
    std::optional<NidRange> dst{};  ///< Those of peers.
    std::optional<NidRange> rte{};  ///< Those of gateways.
    Priority priority = Priority::best;
};

}  // namespace railyard::wire

// Which host loads which, and when. Pure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace railyard::cluster {

enum class Pattern : std::uint8_t {
    pairs,       ///< Each host with two others, which is enough to tell the slow one of a pair.
    fan_in,      ///< All at once to the first.
    all_to_all,  ///< Each host with every other.
};

/// Except in a fan-in, the hosts of a round form separate pairs, and the next round reverses them.
class Schedule {
public:
    /// For two hosts or more.
    Schedule(Pattern pattern, std::size_t hosts) : pattern_{pattern}, hosts_{hosts} {}

    [[nodiscard]] std::size_t rounds() const;
    /// Empty if it sends nothing in that round.
    [[nodiscard]] std::optional<std::size_t> target(std::size_t round, std::size_t host) const;

private:
    Pattern pattern_;
    std::size_t hosts_;
};

}  // namespace railyard::cluster

// Who is to blame for the slow and failed flows of a survey. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/survey.hpp"

namespace railyard::cluster {

enum class Grade : std::uint8_t { sound, untested, slow, broken };

/// One host on one rail. A rate is its best with any partner, since a slow partner says nothing about it.
/// The sink of a fan-in has the sum.
struct Cell {
    std::optional<Rate> sent{};
    std::optional<Rate> received{};
    Grade grade = Grade::sound;
};

struct Column {
    std::vector<Cell> cells{};  ///< By host.
    Rate usual{};               ///< The median of what the hosts sent.
    Grade grade = Grade::sound;
};

/// With no host, it is about the whole rail; with no rail, the whole host; with a peer, the way to that.
struct Finding {
    Grade grade{};
    std::optional<std::size_t> host{};
    std::optional<std::size_t> rail{};
    std::optional<std::size_t> peer{};
    std::string evidence{};
};

struct Verdict {
    std::vector<Column> columns{};  ///< By rail.
    std::vector<Finding> findings{};
};

/// Slow is less than `least_share` of the usual. Each fault gives one finding, the widest that fits.
[[nodiscard]] Verdict judge(const Survey& survey, double least_share);

}  // namespace railyard::cluster

// The part of an expectation that no clock enters: something that must happen between two marks.
#pragma once

#include <string>
#include <vector>

#include "drill/run/record.hpp"

namespace railyard::drill {

/// A port that has carried this much carries data, and not only probes.
inline constexpr Bytes sign_of_data = 256_KiB;

struct Milestone {
    enum class Kind : std::uint8_t {
        moved,    ///< A message submitted after the first mark has arrived, and all before it are settled.
        carried,  ///< `ports` have carried data.
        said,     ///< A node has logged `words`.
    };

    Kind kind{};
    std::size_t first = 0;  ///< Indexes of marks.
    std::size_t last = 0;
    std::size_t workload = 0;
    std::vector<std::size_t> ports{};
    std::string words{};

    /// By the last mark, or by now if that is still to come.
    [[nodiscard]] bool is_reached(const Record& record) const;
};

/// None, if all of it is a time or a rate.
[[nodiscard]] std::vector<Milestone> milestones_of(const Plan& plan, const Expectation& expected);
[[nodiscard]] std::vector<Milestone> milestones_of(const Plan& plan);

/// The first line with those words that a node logged between the marks. The first mark takes in the start.
[[nodiscard]] const Entry* find_said(const Record& record, std::size_t first, std::size_t last,
                                     std::string_view words);

}  // namespace railyard::drill

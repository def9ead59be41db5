// A record, judged against its plan.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "drill/run/record.hpp"

namespace railyard::drill {

struct Check {
    enum class State : std::uint8_t { passed, failed, skipped };

    std::string name;
    State state{};
    std::string detail;  ///< What was found.
};

[[nodiscard]] std::string_view describe(Check::State state);

/// From one mark to the next.
struct Phase {
    double at = 0;  ///< In seconds, as is `seconds`.
    double seconds = 0;
    double goodput_mbit = 0;
    Duration longest_gap{};
    std::optional<Duration> first_arrival{};  ///< From its start, even if that is in a later phase.
    std::vector<double> rail_mbit{};
};

/// The gaps and the goodput are those of the workloads that may not fail, or of all if there is none.
struct Verdict {
    std::vector<Check> checks{};
    std::vector<std::string> single_points{};
    std::vector<std::string> notes{};  ///< The plan's, and what the run did not show.
    std::uint64_t submitted = 0;
    std::uint64_t lost = 0;
    std::uint64_t duplicated = 0;
    std::uint64_t corrupted = 0;
    std::uint64_t failed = 0;
    Duration start{};  ///< From the launch until every workload moved.
    Phase whole{};
    std::vector<Phase> phases{};

    [[nodiscard]] std::size_t count(Check::State state) const;
    [[nodiscard]] bool passed() const { return count(Check::State::failed) == 0; }
};

[[nodiscard]] Verdict judge(const Plan& plan, const Record& record);

}  // namespace railyard::drill

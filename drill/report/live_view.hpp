// The rates of a drill that is under way.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drill/run/record.hpp"

namespace railyard::drill {

class LiveView {
public:
    explicit LiveView(const Plan& plan) : plan_{plan} {}

    /// Says whether `period` has passed since it last did. The views then show the rates over that time.
    [[nodiscard]] bool advance(const Record& record, Duration period);
    /// For a terminal: a bar for each rail, and each workload's count.
    [[nodiscard]] std::vector<std::string> panel(const Record& record) const;
    /// For a log.
    [[nodiscard]] std::string line(const Record& record) const;

private:
    [[nodiscard]] double mbit_on(const Record& record, std::size_t rail) const;
    [[nodiscard]] std::string faults_on(const Record& record, std::size_t rail) const;

    const Plan& plan_;
    TimePoint from_{};
    TimePoint until_{};
};

}  // namespace railyard::drill

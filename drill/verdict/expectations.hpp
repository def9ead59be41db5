// Whether one expectation was met.
#pragma once

#include "drill/verdict/verdict.hpp"

namespace railyard::drill {

/// For a record in which every mark was passed. In an untimed plan only the milestones count, and an
/// expectation that has none is skipped.
[[nodiscard]] Check check_expectation(const Plan& plan, const Record& record, const Expectation& expected);

}  // namespace railyard::drill

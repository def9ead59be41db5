// The [[expect]] tables of a drill file.
#pragma once

#include "drill/plan/plan.hpp"
#include "drill/plan/table.hpp"

namespace railyard::drill {

inline constexpr std::size_t max_expectations = 256;

/// For a plan that has all else. Unless the file limits a gap, none may pass a second. Throws Failure.
void read_expectations(const Table& file, Plan& plan);

}  // namespace railyard::drill

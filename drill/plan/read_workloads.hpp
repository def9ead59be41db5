// The [[workload]] tables of a drill file.
#pragma once

#include "drill/plan/plan.hpp"
#include "drill/plan/table.hpp"

namespace railyard::drill {

inline constexpr std::size_t max_workloads = 32;
inline constexpr Bytes max_message = 16_MiB;
inline constexpr Bytes max_in_flight = 64_MiB;
inline constexpr std::uint32_t max_in_flight_messages = 4096;

/// For a plan that has its topology. With no table, there is one stream. Throws Failure.
void read_workloads(const Table& file, Plan& plan);

/// A load that a live site will not notice.
[[nodiscard]] Workload gentle_echo();

}  // namespace railyard::drill

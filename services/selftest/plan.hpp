// What a selftest does alike towards Railyard nodes and kernels: its checks, its errors and its figures.
#pragma once

#include <string>

#include "services/selftest/histogram.hpp"
#include "services/selftest/selftest.hpp"

namespace railyard::selftest {

/// `size` and `concurrency` are the plan's, or their defaults.
[[nodiscard]] Result<void> check(const Plan& plan, Bytes size, std::uint32_t concurrency,
                                 std::uint32_t most_in_flight);
[[nodiscard]] Error unreachable(const std::string& server, Errc code);
[[nodiscard]] Error failed_operation(const std::string& server, Errc code);
/// Works out the rates and percentiles.
void conclude(Report& report, const Histogram& round_trips);

}  // namespace railyard::selftest

// The picture of a drill: one strip for each workload and rail, over one axis of time.
#pragma once

#include <string>

#include "drill/run/record.hpp"

namespace railyard::drill {

/// Inline SVG, whose classes the page styles. Empty if the workloads never moved.
[[nodiscard]] std::string draw_chart(const Plan& plan, const Record& record);

}  // namespace railyard::drill

// The process of one host: its node, and its ends of the workloads.
#pragma once

#include <span>

#include "drill/load/job.hpp"
#include "drill/run/channel.hpp"

namespace railyard::drill {

/// Obeys the channel until SIGTERM, and gives the exit status.
[[nodiscard]] int act(const Plan& plan, std::size_t host, std::span<const Job> jobs, const Channel& channel);

}  // namespace railyard::drill

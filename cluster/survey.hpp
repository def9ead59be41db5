// Measures a whole cluster: each rail by itself, so that no failover hides it, and then all together.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cluster/job.hpp"
#include "cluster/schedule.hpp"
#include "railyard/node.hpp"
#include "services/selftest/selftest.hpp"

namespace railyard::cluster {

struct Plan {
    Pattern pattern = Pattern::pairs;
    /// Of each rank, in each round.
    selftest::Plan load{
        .kind = selftest::Kind::write, .size = 1_MiB, .duration = 1s, .concurrency = 16, .timeout = 3s};
};

struct Host {
    std::string name;
    std::vector<Rank> ranks;
};

/// One host's end of a rail.
struct Port {
    std::string interface{};
    std::string nids{};
    Rate speed{};         ///< Zero if unknown.
    std::string fault{};  ///< Why it could not be tried.
};

/// All that the ranks of one host sent to another in one round.
struct Flow {
    std::size_t from = 0;
    std::size_t to = 0;
    Rate rate{};
    std::string fault{};
};

/// The interfaces that stand at the same place in the same net of each host's config; or all of them.
struct Rail {
    std::string name;
    std::string net;                           ///< Empty for all rails together, which come last.
    std::vector<std::optional<Port>> ports{};  ///< By host.
    std::vector<Flow> flows{};
};

struct Survey {
    Pattern pattern{};
    std::vector<Host> hosts{};
    std::vector<Rail> rails{};
};

/// Every rank calls it, and rank 0 gets the result. A node that cannot start is a fault in that result;
/// trouble with the job throws Failure.
[[nodiscard]] std::optional<Survey> survey(Job& job, const Config& config, const NodeOptions& options,
                                           const Plan& plan);

}  // namespace railyard::cluster

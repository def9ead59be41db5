// What it takes to keep a link full.
#pragma once

#include <cstdint>
#include <vector>

#include "importer/checked_node.hpp"
#include "railyard/units.hpp"

namespace railyard::importer {

struct Link {
    Rate rate;
    Duration round_trip{};
    Bytes message = 1_MiB;

    /// The bandwidth-delay product.
    [[nodiscard]] Bytes in_flight() const { return rate * round_trip; }
    /// A message holds its credit while it is sent, and then for a round trip.
    [[nodiscard]] std::int64_t tcp_credits() const { return credits_for(1); }
    /// One that does not fit a receive buffer first asks where to write, which takes another.
    [[nodiscard]] std::int64_t rdma_credits() const { return credits_for(message > 4_KiB ? 2 : 1); }

private:
    [[nodiscard]] std::int64_t credits_for(std::uint64_t round_trips) const {
        return static_cast<std::int64_t>(1 + ((in_flight() * round_trips).count() + message.count() - 1) /
                                                 message.count());
    }
};

/// A warning for each of the node's settings that would keep one peer from filling the link.
[[nodiscard]] std::vector<Error> shortfalls(const CheckedNode& node, const Link& link);

}  // namespace railyard::importer

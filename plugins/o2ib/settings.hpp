// The tunables of an o2ib net.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "railyard/lnd.h"
#include "railyard/units.hpp"

namespace railyard::o2ib {

/// See tunables() for what each means.
struct Settings {
    explicit Settings(const ry_setting* values);

    [[nodiscard]] bool has_priority_lane() const { return priority_tos || priority_sl; }
    [[nodiscard]] std::optional<std::uint16_t> port_of(std::uint32_t pid) const;

    unsigned credits, peer_credits, peer_credits_hiw, concurrent_sends, conns_per_peer;
    std::uint16_t service;
    Duration timeout, connect_timeout, keepalive;
    std::uint8_t retry_count, rnr_retry_count;
    unsigned wrq_sge;
    bool use_privileged_port, require_privileged_port, dev_failover, memory_windows;
    std::optional<std::uint8_t> tos, priority_tos, priority_sl;
    unsigned rdma_reads, shared_receives, error_threshold;
};

[[nodiscard]] std::span<const ry_tunable> tunables();
void tune(ry_setting* values);

}  // namespace railyard::o2ib

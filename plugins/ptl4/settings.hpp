// The tunables of a ptlf net.
#pragma once

#include <cstdint>
#include <span>

#include "railyard/lnd.h"

namespace railyard::ptl4 {

struct Settings {
    explicit Settings(const ry_setting* values);

    /// LNet's PID 12345 and `portals_pid` stand for each other. Any other is the same in both.
    [[nodiscard]] std::uint32_t translate(std::uint32_t pid) const {
        if (pid == RY_LUSTRE_PID) return portals_pid;
        return pid == portals_pid ? RY_LUSTRE_PID : pid;
    }

    std::uint32_t credits;
    std::uint32_t peer_credits;
    bool has_checksum;
    bool is_staged;
    unsigned threads;
    std::uint32_t portals_pid;
    std::uint32_t receive_buffers;
};

[[nodiscard]] std::span<const ry_tunable> tunables();
/// `can_be_direct`: the library has the extensions that `bulk = "direct"` needs.
void tune(ry_setting* values, bool can_be_direct);

}  // namespace railyard::ptl4

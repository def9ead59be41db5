// NIDs in the forms that the wire and the plugin ABI use.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "railyard/address.hpp"
#include "railyard/lnd.h"
#include "wire/bytes.hpp"

namespace railyard::wire {

inline constexpr std::uint8_t tcp_type = 2;
inline constexpr std::uint8_t o2ib_type = 5;
inline constexpr std::uint8_t loopback_type = 9;

/// The net types that Lustre has assigned, whether or not a driver for them is here.
[[nodiscard]] NetTypes assigned_net_types();
/// Null if it is neither assigned nor added.
[[nodiscard]] const NetType* find_net_type(Net net, NetTypes added);

[[nodiscard]] inline Nid from_abi(const ry_nid& nid) { return Nid{std::bit_cast<Nid::LargeForm>(nid)}; }
[[nodiscard]] inline ry_nid to_abi(const Nid& nid) { return std::bit_cast<ry_nid>(nid.large_form()); }
[[nodiscard]] inline PeerId from_abi(const ry_process& process) {
    return {from_abi(process.nid), Pid{process.pid}};
}
[[nodiscard]] inline ry_process to_abi(const Nid& nid, Pid pid) {
    return {to_abi(nid), static_cast<std::uint32_t>(pid)};
}

[[nodiscard]] inline bool fits_nid4(const ry_nid& nid) { return nid.extra_bytes == 0; }

/// The 64-bit form. The NID must fit it.
[[nodiscard]] inline std::uint64_t to_nid4(const ry_nid& nid) {
    return load<std::uint64_t>(reinterpret_cast<const std::uint8_t*>(&nid), ByteOrder::big);
}

[[nodiscard]] inline ry_nid from_nid4(std::uint64_t nid4) {
    ry_nid nid{};
    store(reinterpret_cast<std::uint8_t*>(&nid), nid4, ByteOrder::big);
    return nid;
}

/// Whether both are on one net, with the first `prefix_bits` of their addresses in common.
[[nodiscard]] bool same_subnet(const Nid& a, const Nid& b, unsigned prefix_bits);

/// For tables keyed by (NID, PID).
struct ProcessHash {
    std::size_t operator()(const ry_process& process) const noexcept {
        const auto* bytes = reinterpret_cast<const std::uint8_t*>(&process);
        std::uint64_t hash = 0;
        for (std::size_t at = 0; at < sizeof process; at += 8) {
            hash = (hash ^ load<std::uint64_t>(bytes + at)) * 0x9e3779b97f4a7c15U;
            hash ^= hash >> 32U;
        }
        return hash;
    }
};

struct ProcessEqual {
    bool operator()(const ry_process& a, const ry_process& b) const noexcept {
        return std::memcmp(&a, &b, sizeof a) == 0;
    }
};

}  // namespace railyard::wire

// The hosts of a lab, and the cables between them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "railyard/config.hpp"

namespace railyard::drill {

inline constexpr std::size_t max_hosts = 30;
inline constexpr std::size_t max_rails = 64;
inline constexpr std::size_t max_rails_of_a_switch = 7;

/// A cable from each of its hosts to one switch.
struct Rail {
    std::string name;
    std::size_t switch_number = 0;
    Rate rate{};        ///< Of what each host sends. Zero is no limit.
    std::string net{};  ///< Empty if no node uses it unless its config says so.
};

struct PortAddress {
    std::string ip;       ///< On a subnet of 24 bits.
    std::string label{};  ///< Of an alias.
};

/// One host's end of a rail.
struct Port {
    std::size_t host = 0;
    std::size_t rail = 0;
    std::string device;
    std::vector<PortAddress> addresses{};
};

struct Host {
    std::string name;
    Config config{};
    std::string setup{};  ///< For the shell, before its node starts.
};

/// A rail, a host, or the port where the two meet.
struct Part {
    std::optional<std::size_t> host{};
    std::optional<std::size_t> rail{};
};

struct Topology {
    std::vector<Rail> rails{};
    std::vector<Host> hosts{};
    std::vector<Port> ports{};
    bool has_strict_arp = false;  ///< Each card answers for its own addresses only.

    /// Indexes into `ports`.
    [[nodiscard]] std::vector<std::size_t> ports_of(const Part& part) const;
    [[nodiscard]] bool overlap(const Part& a, const Part& b) const;
    /// Such as "rail0", "a" or "rail0 of a".
    [[nodiscard]] std::string name_of(const Part& part) const;
};

/// 198.18.`subnet`.`number`, which is set aside for tests of networks.
[[nodiscard]] std::string lab_address(std::size_t subnet, std::size_t number);
/// Whether it can name a device, a namespace and a word of a command alike.
[[nodiscard]] bool is_plain_name(std::string_view name);

}  // namespace railyard::drill

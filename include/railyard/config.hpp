// A node's settings. Each `place` says where a value was written, such as "node.toml:7", for errors.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "railyard/address.hpp"
#include "railyard/error.hpp"
#include "railyard/units.hpp"

namespace railyard {

struct InterfaceConfig {
    std::string name;
    std::string place{};
};

struct TunableConfig {
    std::string name;
    std::variant<std::int64_t, bool, std::string> value;
    std::string place{};
};

/// Nets and NIDs stay text until the node starts, since a plugin may add their net type.
struct NetConfig {
    std::string name;
    std::vector<InterfaceConfig> interfaces{};
    std::vector<TunableConfig> tunables{};
    std::string place{};
    bool fallback = false;  ///< True: it carries a peer's work only while no other net can.
};

struct PeerConfig {
    std::vector<std::string> nids;  ///< The primary first.
    Pid pid = Pid::lustre;
    std::string place{};
};

struct Config {
    Pid pid = Pid::lustre;
    bool multi_rail = true;  ///< False: one interface a net, and no peer's other NIDs are used.
    bool extensions = true;  ///< False: behave as a kernel peer does, without exactly-once delivery.
    bool discovery = true;   ///< False: send only to those NIDs of a peer that were configured or named.
    bool dial_only = false;  ///< True: never listen. This node opens and repairs every path.
    /// True: wait for any interface that is missing at the start. False: only if it looks like no mistake.
    bool wait_for_interfaces = false;
    Duration transaction_timeout = 150s;  ///< The deadline of an operation that names none.
    Duration spin = 50us;                 ///< How long the idle loop polls before it sleeps.
    bool busy_poll = false;               ///< Never sleep.
    std::vector<NetConfig> nets{};
    std::vector<PeerConfig> peers{};

    [[nodiscard]] static Result<Config> from_file(const std::string& path);
    /// `name` stands for the file in errors.
    [[nodiscard]] static Result<Config> from_toml(std::string_view text, std::string_view name = "config");
    /// LNet's own syntax: `tcp(eth0,eth1),tcp1(eth2)`.
    [[nodiscard]] static Result<Config> from_networks(std::string_view text,
                                                      std::string_view name = "networks");
};

}  // namespace railyard

// A node's settings. Each `place` says where a value was written, such as "node.toml:7", for errors.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "railyard/abi.hpp"
#include "railyard/address.hpp"
#include "railyard/error.hpp"
#include "railyard/units.hpp"

namespace railyard {

namespace conf {
struct Annex;  ///< What a file said that is only the library's business. Copies of a config keep it.
}

struct InterfaceConfig {
    std::string name;
    std::string place{};
    std::vector<std::uint32_t> cpts{};  ///< The NUMA nodes that it serves. With none, those of its net.
    Spare<2> spare{};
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
    bool fallback = false;              ///< True: it carries a peer's work only while no other net can.
    std::vector<std::uint32_t> cpts{};  ///< With none, each interface serves the NUMA node of its device.
    bool enabled = true;                ///< False: a node leaves it out. It is still exported.
    /// LNet's `ip2nets`: the entry counts only on a host with an address in one of these ranges.
    std::optional<std::vector<std::string>> ip_ranges{};
    bool match_interfaces = false;  ///< True: as in lnetctl, `ip_ranges` are for its own interfaces.
    bool health_only = false;       ///< True: it carries probes and notices, and no operation.
    std::shared_ptr<const conf::Annex> annex{};
    Spare<4> spare{};
};

struct PeerConfig {
    std::vector<std::string> nids;  ///< The primary first.
    Pid pid = Pid::lustre;
    std::string place{};
    bool multi_rail = true;  ///< Only exported: a node asks the peer itself.
    Spare<2> spare{};
};

/// The way to a net that the node is not on. Ranges, as in `o2ib[1,2]`, give one route for each combination.
struct RouteConfig {
    std::string net;
    std::string gateway;                 ///< Its NID on one of this node's nets.
    std::optional<std::uint8_t> hops{};  ///< Unset ranks as 1.
    std::uint32_t priority = 0;          ///< 0 is the best. A worse route is only a standby.
    Pid pid = Pid::lustre;               ///< The gateway's.
    std::string place{};
    Spare<2> spare{};
};

/// A rule of the selection policy. Each selector is empty, nets, or a range of NIDs in LNet's syntax.
struct UdspConfig {
    std::string src{};  ///< Local nets or NIDs to prefer; with `dst`, for those peers.
    std::string dst{};  ///< Nets or NIDs of peers.
    std::string rte{};  ///< Gateways to prefer for `dst`.
    /// 0 is the best, as is none. What no rule matches is the worst.
    std::optional<std::uint32_t> priority{};
    std::string place{};
    Spare<2> spare{};
};

/// One entry of a top-level table that a plugin declares, such as [[bond]].
struct TableEntry {
    std::string table;
    std::string name;                     ///< The interface that it is about.
    std::vector<TunableConfig> values{};  ///< A list of names is one text, with commas between them.
    std::string place{};
    Spare<2> spare{};
};

/// `allow_peers`: the only NIDs that may be peers.
struct AllowList {
    std::vector<std::string> ranges{};  ///< Each is nets, or a range of NIDs in LNet's syntax.
    std::string place{};
    Spare<2> spare{};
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
    std::vector<RouteConfig> routes{};
    std::vector<UdspConfig> udsp{};  ///< Of two rules that rank the same thing, the earlier counts.
    std::uint32_t numa_range = 0;    ///< NUMA distances below this count as equal to it.
    /// The most that this node's operations of each priority move, over all peers and rails. Zero is no cap.
    Rate rate_cap{};
    Rate urgent_rate_cap{};

    bool forwarding = false;                     ///< True: be a router between the node's nets.
    std::uint32_t tiny_router_buffers = 2048;    ///< For messages with no payload.
    std::uint32_t small_router_buffers = 16384;  ///< For up to 4 KiB.
    std::uint32_t large_router_buffers = 1024;   ///< For up to 1 MiB.
    /// Router buffers that one sending NID may hold, where its net does not say. 0 is `peer_credits`.
    std::uint32_t peer_buffer_credits = 0;

    Duration alive_router_check_interval = 60s;  ///< Between pings of a gateway.
    Duration router_ping_timeout = 50s;          ///< A gateway that does not answer for this long is down.
    bool check_routers_before_use = false;       ///< True: a gateway is down until it has answered.
    bool avoid_asym_router_failure = true;  ///< True: a one-hop route is down while its far side is down.
    bool drop_asym_route = false;  ///< True: drop what comes through a gateway that is no route back.

    std::vector<TableEntry> entries{};
    std::optional<AllowList> allow_peers{};  ///< With none, any NID may be a peer.
    std::shared_ptr<const conf::Annex> annex{};
    Spare<8> spare{};

    [[nodiscard]] RAILYARD_API static Result<Config> from_file(const std::string& path);
    /// `name` stands for the file in errors.
    [[nodiscard]] RAILYARD_API static Result<Config> from_toml(std::string_view text,
                                                               std::string_view name = "config");
    /// LNet's own syntax: `tcp(eth0,eth1),tcp1(eth2)`.
    [[nodiscard]] RAILYARD_API static Result<Config> from_networks(std::string_view text,
                                                                   std::string_view name = "networks");
};

}  // namespace railyard

// Checks a Config against the drivers that are there, and works out what really applies.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "conf/host_names.hpp"
#include "conf/ip_ranges.hpp"
#include "conf/routes.hpp"
#include "railyard/config.hpp"
#include "railyard/lnd.h"
#include "wire/udsp_rule.hpp"

namespace railyard::conf {

struct Setting {
    const ry_tunable* declared = nullptr;
    std::int64_t number = 0;
    std::string text{};
    std::optional<TunableConfig> written{};
    std::string note{};  ///< The driver's reason why it differs from what was written, or has no effect.
};

struct ResolvedNet {
    Net net;
    const ry_lnd* driver = nullptr;
    std::vector<InterfaceConfig> interfaces;  ///< At least one. An empty name lets the driver pick.
    std::vector<Setting> settings;            ///< One for each of the driver's tunables, in their order.
    bool fallback = false;
    bool health_only = false;
};

struct ResolvedEntry {
    const ry_table* table = nullptr;
    std::string name;
    std::vector<Setting> settings;  ///< One for each of the table's keys, in their order.
};

struct Resolved {
    std::vector<NetType> net_types;  ///< Those of the drivers.
    std::vector<ResolvedNet> nets;   ///< Without `lo`, which every node has.
    std::vector<Address> peers;
    std::vector<Route> routes;         ///< Only those to another net, through a gateway on one of `nets`.
    std::vector<wire::UdspRule> udsp;  ///< A rule for each fallback net, then those that were written.
    std::vector<ResolvedEntry> entries;
    std::vector<Error> warnings;
    std::optional<std::vector<wire::NidRange>> allowed_peers{};
};

inline constexpr std::size_t max_interfaces = 64;
inline constexpr std::size_t max_entries = 256;
inline constexpr std::size_t max_interface_name = 127;
inline constexpr std::size_t max_peer_nids = 200;
inline constexpr std::size_t max_allowed_ranges = 1024;

[[nodiscard]] std::vector<NetType> net_types_of(std::span<const ry_lnd* const> drivers);

/// Consults nothing but its arguments. It takes as long as `lookup` does, so it must not run on a node's
/// loop.
[[nodiscard]] Result<Resolved> resolve(const Config& config, std::span<const ry_lnd* const> drivers,
                                       const NameLookup& lookup = {}, OwnAddresses own = {});

/// The settings as a driver takes them. They point into `net`.
[[nodiscard]] std::vector<ry_setting> driver_settings(const ResolvedNet& net);

struct MissingInterface {
    Error error;                   ///< Names the place and the nearest interface that the host has.
    bool looks_like_typo = false;  ///< The host has one of nearly that name, which the config does not use.
};

[[nodiscard]] MissingInterface explain_missing(const Resolved& config, const ResolvedNet& net,
                                               const InterfaceConfig& interface,
                                               std::span<const std::string> host_interfaces);

/// Refuses a bad name, or one that is among the `earlier` ones of its net.
[[nodiscard]] Result<void> check_interface(const InterfaceConfig& interface,
                                           std::span<const InterfaceConfig> earlier, std::string_view net);

}  // namespace railyard::conf

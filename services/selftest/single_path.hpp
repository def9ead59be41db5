// Configs for a node that has one rail or one path, so that no failover can hide a fault of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "railyard/node.hpp"

namespace railyard::selftest {

/// With the nets that this host has, each once and under one spelling, since a file may serve many hosts.
/// Throws Failure.
[[nodiscard]] Config on_this_host(Config config);

/// Keeps the interface at `place` in `net`, and drops what refers to others: peers, routes and rules.
[[nodiscard]] Config with_one_interface(Config config, NetConfig net, std::size_t place);

struct SinglePath {
    std::string interface;
    std::string remote;
    std::optional<std::string> gateway;
    PeerId peer;
    Config config;
    std::optional<Error> fault{};  ///< Of an interface that can have no path at all.
};

/// The paths on which a node with that config would send operations to the peer. It asks the peer for its
/// other NIDs, and makes do with those named if there is no answer. Throws Failure.
[[nodiscard]] std::vector<SinglePath> find_paths(const Config& config, const NodeOptions& options,
                                                 std::string_view peer, Duration timeout);

}  // namespace railyard::selftest

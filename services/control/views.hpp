// A node's snapshots as JSON, with the keys that the command's `--json` promises.
#pragma once

#include <optional>

#include "railyard/node.hpp"
#include "services/selftest/selftest.hpp"
#include "services/support/json.hpp"

namespace railyard::control {

using support::Json;

/// The members `primary`, `nids`, `pid` and `address`.
[[nodiscard]] Json::Object view(const Address& address, NetTypes types);
[[nodiscard]] Json::Object view(const PingReply& reply, NetTypes types);
[[nodiscard]] Json::Object view(selftest::Kind kind, const selftest::Report& report);

struct PeerFilter {
    bool wants_any = true;
    std::optional<Nid> nid{};  ///< Only the peers that have it.
};
[[nodiscard]] Json::Object view(const Node& node, const PeerFilter& filter);

}  // namespace railyard::control

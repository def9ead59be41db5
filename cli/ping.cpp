#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/values.hpp"

namespace railyard::cli {
namespace {

constexpr Duration default_timeout = 5s;

Report describe_reply(const PingReply& reply, NetTypes types) {
    Report report{
        fmt::format("PID {} answered in {:.0f} us{}{}\n", static_cast<std::uint32_t>(reply.address.pid),
                    in_microseconds(reply.round_trip), reply.multi_rail ? ", multi-rail" : "",
                    reply.router ? ", a router" : ""),
        address_json(reply.address, types)};
    for (const Nid& nid : reply.address.nids) {
        report.text +=
            fmt::format("{}{}{}\n", nid.to_string(types), nid == reply.address.nids.front() ? " primary" : "",
                        std::ranges::count(reply.down, nid) != 0 ? " down" : "");
    }
    Json::List down;
    for (const Nid& nid : reply.down) down.emplace_back(nid.to_string(types));
    report.json.insert(report.json.end(), {{"down", down},
                                           {"multi_rail", reply.multi_rail},
                                           {"router", reply.router},
                                           {"round_trip_us", in_microseconds(reply.round_trip)}});
    return report;
}

Report ask(Context& context, Result<PingReply> (Node::*question)(const PeerId&, Duration)) {
    Node& node = context.node();
    const PeerId peer = context.peer();
    const Duration timeout = context.arguments().timeout.value_or(default_timeout);
    return describe_reply(context.await([&] { return (node.*question)(peer, timeout); }).value(),
                          node.net_types());
}

}  // namespace

Report ping_peer(Context& context) { return ask(context, &Node::ping); }

Report discover_peer(Context& context) { return ask(context, &Node::discover); }

}  // namespace railyard::cli

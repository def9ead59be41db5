#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/each_path.hpp"
#include "services/control/views.hpp"

namespace railyard::cli {
namespace {

constexpr Duration default_timeout = 5s;

Report describe_reply(const Json& reply) {
    Report report{
        fmt::format("PID {} answered in {:.0f} us{}{}\n", reply["pid"].integer(),
                    reply["round_trip_us"].number(), reply["multi_rail"].truth() ? ", multi-rail" : "",
                    reply["router"].truth() ? ", a router" : ""),
        reply.object()};
    for (const Json& nid : reply["nids"].list()) {
        report.text += fmt::format(
            "{}{}{}\n", nid.text(), nid.text() == reply["primary"].text() ? " primary" : "",
            std::ranges::count(reply["down"].list(), nid.text(), &Json::text) != 0 ? " down" : "");
    }
    return report;
}

Report ask(Context& context, const char* what, Result<PingReply> (Node::*question)(const PeerId&, Duration)) {
    const Arguments& arguments = context.arguments();
    const Duration timeout = arguments.timeout.value_or(default_timeout);
    if (arguments.each_path) {
        return report_each_path(try_each_path(context, timeout, [&](Node& node, const PeerId& peer) {
            return describe_reply(control::view((node.*question)(peer, timeout).value(), node.net_types()));
        }));
    }
    if (!context.has_own_node())
        return describe_reply(context.running().ask(
            what, {{"peer", arguments.peer}, {"timeout_ns", timeout.count()}}, timeout));
    Node& node = context.node();
    const PeerId peer = context.peer();
    return describe_reply(control::view(
        context.await([&] { return (node.*question)(peer, timeout); }).value(), node.net_types()));
}

}  // namespace

Report ping_peer(Context& context) { return ask(context, "ping", &Node::ping); }

Report discover_peer(Context& context) { return ask(context, "discover", &Node::discover); }

}  // namespace railyard::cli

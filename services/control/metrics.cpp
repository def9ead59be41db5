#include "services/control/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace railyard::control {
namespace {

std::string label(std::string_view name, std::string_view value) {
    std::string text = fmt::format("{}=\"", name);
    for (const char each : value) {
        if (each == '\\' || each == '"' || each == '\n') text += '\\';
        text += each == '\n' ? 'n' : each;
    }
    return text + '"';
}

class Exposition {
public:
    /// Begins a family. A name that ends in _total is a counter.
    void family(std::string_view name, std::string_view help) {
        name_ = fmt::format("railyard_{}", name);
        text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                             name.ends_with("_total") ? "counter" : "gauge");
    }
    void sample(const std::string& labels, auto value) {
        text_ += fmt::format("{}{} {}\n", name_, labels.empty() ? "" : "{" + labels + "}", value);
    }
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    std::string name_;
    std::string text_;
};

void expose_interfaces(Exposition& out, const NodeStatus& status, NetTypes types) {
    const auto labels = [&](const InterfaceStatus& each) {
        return label("net", each.net.to_string(types)) + "," + label("interface", each.name);
    };
    const auto for_each = [&](std::string_view name, std::string_view help, const auto& value) {
        out.family(name, help);
        for (const InterfaceStatus& each : status.interfaces) out.sample(labels(each), value(each));
    };
    using Is = const InterfaceStatus&;
    for_each("interface_up", "1 if it can carry work",
             [](Is each) { return int{each.state == InterfaceState::up}; });
    for_each("interface_sent_bytes_total", "Payload, copies included",
             [](Is each) { return each.sent.count(); });
    for_each("interface_received_bytes_total", "Payload, copies included",
             [](Is each) { return each.received.count(); });
    for_each("interface_credits", "The limit that applies; 0 if none",
             [](Is each) { return each.credit_limit; });
    for_each("interface_credits_in_use", "Sends that hold a credit",
             [](Is each) { return each.credits_in_use; });
    for_each("interface_credits_most_in_use", "The most at one time",
             [](Is each) { return each.most_credits_in_use; });
    out.family("paths", "Paths to all peers, by state");
    for (const InterfaceStatus& each : status.interfaces) {
        for (const auto& [state, count] : count_paths(status, each))
            out.sample(labels(each) + "," + label("state", describe(state)), count);
    }
}

}  // namespace

std::vector<NamedCounter> named_counters(const NodeStatus& status) {
    const Counters& counters = status.counters;
    return {{"messages_sent", counters.messages_sent, "Messages of any kind, handed to a driver"},
            {"messages_received", counters.messages_received, "Messages of any kind"},
            {"messages_dropped", counters.messages_dropped, "Invalid, stray, or a kernel's with no match"},
            {"messages_forwarded", status.router.messages_forwarded, "Sent on, as a router"},
            {"forwarded_bytes", status.router.bytes_forwarded.count(), "Their payload"},
            {"copies_sent", counters.copies_sent, "Requests sent once more"},
            {"duplicates_dropped", counters.duplicates_dropped, "Copies that came after or beside the first"},
            {"deferred", counters.deferred, "Requests of peers that waited for a buffer"},
            {"fences", counters.fences, "Times that a driver was told to let go of memory"},
            {"probes_sent", counters.probes_sent, "Probes of paths in doubt"},
            {"paths_blamed", counters.paths_blamed, "Times that a path was taken out of use"}};
}

std::vector<std::pair<const char*, BufferPoolStatus>> named_pools(const RouterStatus& router) {
    if (!router.forwarding) return {};
    return {{"tiny", router.tiny}, {"small", router.small}, {"large", router.large}};
}

bool leaves_by(const PathStatus& path, const InterfaceStatus& interface) {
    return path.interface == interface.name && path.gateway.value_or(path.remote).net() == interface.net;
}

std::map<PathState, std::size_t> count_paths(const NodeStatus& status, const InterfaceStatus& interface) {
    std::map<PathState, std::size_t> counts{
        {PathState::unproved, 0}, {PathState::up, 0}, {PathState::suspect, 0}, {PathState::down, 0}};
    for (const PeerStatus& peer : status.peers) {
        for (const PathStatus& path : peer.paths) {
            if (leaves_by(path, interface)) ++counts[path.state];
        }
    }
    return counts;
}

std::string metrics_of(const NodeStatus& status, NetTypes types) {
    Exposition out;
    for (const NamedCounter& counter : named_counters(status)) {
        out.family(fmt::format("{}_total", counter.name), counter.help);
        out.sample("", counter.value);
    }
    expose_interfaces(out, status, types);
    out.family("peers", "Peers that the node knows");
    out.sample("", status.peers.size());
    out.family("peers_cut_off", "Peers with work pending and no path up");
    out.sample("", std::ranges::count_if(status.peers, [](const PeerStatus& peer) {
                   return peer.pending_operations > 0 && !peer.trouble.empty();
               }));
    out.family("routes", "Routes, by state");
    for (const PathState state : {PathState::unproved, PathState::up, PathState::down})
        out.sample(label("state", describe(state)),
                   std::ranges::count(status.routes, state, &RouteStatus::state));
    out.family("router_buffers_in_use", "Of each pool");
    for (const auto& [name, pool] : named_pools(status.router)) out.sample(label("pool", name), pool.in_use);
    out.family("faults_injected", "Rehearsed faults that are in force");
    out.sample("", status.faults.size());
    return out.text();
}

}  // namespace railyard::control

// `doctor`: checks the host against a config, and each path to a peer.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/cells.hpp"
#include "cli/commands.hpp"
#include "cli/doctor/checks.hpp"
#include "cli/each_path.hpp"
#include "cli/table.hpp"
#include "services/control/views.hpp"
#include "services/selftest/message.hpp"
#include "services/selftest/single_path.hpp"
#include "services/support/put_and_wait.hpp"

namespace railyard::cli {
namespace {

constexpr Duration doctors_timeout = 3s;
constexpr std::uint32_t standard_tcp_port = 988;

/// Nothing, if it listens on no fixed TCP port.
std::optional<std::uint32_t> tcp_port_of(const Config& config) {
    const auto tcp =
        std::ranges::find_if(config.nets, [](const NetConfig& net) { return net.name.starts_with("tcp"); });
    if (tcp == config.nets.end() || config.dial_only || config.pid == Pid::automatic) return std::nullopt;
    if (config.pid != Pid::lustre) return static_cast<std::uint32_t>(config.pid);
    const auto set = std::ranges::find(tcp->tunables, "accept_port", &TunableConfig::name);
    const auto* port = set == tcp->tunables.end() ? nullptr : std::get_if<std::int64_t>(&set->value);
    return port != nullptr ? static_cast<std::uint32_t>(*port) : standard_tcp_port;
}

void check_interfaces(const Json& status, Diagnoses& into) {
    check_links(status["interfaces"], into);
    check_devices(status["interfaces"], into);
    check_locked_memory(status["interfaces"], into);
}

/// Only starting a node shows all that its drivers need, so one is started for a moment.
bool check_start(Config config, Diagnoses& into) {
    config.wait_for_interfaces = true;
    config.forwarding = false;
    config.routes.clear();
    auto node = Node::start(config);
    const bool has_started = static_cast<bool>(node);
    if (has_started) {
        into.push_back({"port", Diagnosis::State::ok, "a node can start and listen"});
    } else {
        if (node.error().code == Errc::bad_config) throw Failure{node.error()};
        into.push_back({"port", Diagnosis::State::failed, node.error().cause, node.error().cure});
        config.pid = Pid::automatic;
        node = Node::start(config);
    }
    if (node) check_interfaces(control::view(*node, {.wants_any = false}), into);
    return has_started;
}

/// A message that no buffer wants. Its header rides in a full frame, so even a refusal proves that one
/// passed.
Report probe_large_frames(Node& node, const PeerId& peer, Duration timeout) {
    const PingReply reply = node.ping(peer, timeout).value();
    if (reply.incarnation == Incarnation::any)
        return {"a ping passes; a kernel peer would not confirm large frames"};
    static constexpr std::array<std::byte, 32768> filler{};
    // RDMA sends the first in line, and only announces the second.
    for (const std::size_t size : {std::size_t{3072}, filler.size()}) {
        const Put put{.to = peer,
                      .portal = selftest::portal,
                      .match_bits = ~std::uint64_t{0},
                      .data = std::span{filler}.first(size),
                      .timeout = timeout};
        const Event end = support::put_and_wait(node, put).value();
        if (end.ok() || end.error == Errc::no_match) continue;
        return {.failure = Error{Errc::timed_out, "a ping passes, but large frames do not",
                                 "give both hosts and every switch between them the same MTU"}};
    }
    return {"a ping and large frames pass"};
}

void check_paths(Context& context, Diagnoses& into) {
    const Duration timeout = context.arguments().timeout.value_or(doctors_timeout);
    const PathProbe probe = [&](Node& node, const PeerId& peer) {
        return probe_large_frames(node, peer, timeout);
    };
    for (const auto& [path, report] : try_each_path(context, timeout, probe)) {
        const Error outcome = report.failure.value_or(Error{.cause = report.text});
        into.push_back({"path", report.failure ? Diagnosis::State::failed : Diagnosis::State::ok,
                        fmt::format("{}: {}", path_cell(path), outcome.cause), outcome.cure});
    }
}

Report report_of(const Diagnoses& diagnoses) {
    constexpr std::array words{"ok", "skipped", "warning", "failed"};
    std::vector<Row> rows;
    Json::List checks;
    for (const Diagnosis& each : diagnoses) {
        const char* state = words.at(static_cast<std::size_t>(each.state));
        rows.push_back({state, each.check, each.finding});
        if (!each.cure.empty()) rows.push_back({" ", " ", "cure: " + each.cure});
        checks.emplace_back(Json::Object{
            {"check", each.check}, {"state", state}, {"finding", each.finding}, {"cure", each.cure}});
    }
    const auto failures = std::ranges::count(diagnoses, Diagnosis::State::failed, &Diagnosis::state);
    Report report{show_table(rows), {{"passed", failures == 0}, {"checks", checks}}};
    if (failures > 0)
        report.failure = {Errc::system, fmt::format("{} of {} checks failed", failures, diagnoses.size())};
    return report;
}

}  // namespace

Report examine_host(Context& context) {
    Diagnoses diagnoses;
    const Config config = context.has_own_node() ? context.prepare_node() : context.running().config();
    bool can_probe = true;
    if (context.has_own_node()) {
        can_probe = check_start(config, diagnoses);
    } else {
        diagnoses.push_back({"port", Diagnosis::State::ok, "the node is running"});
        check_interfaces(context.running().ask("status"), diagnoses);
    }
    if (const auto port = tcp_port_of(selftest::on_this_host(config))) check_firewall(*port, diagnoses);
    if (context.arguments().peer.empty() || !can_probe) {
        diagnoses.push_back(
            {"path", Diagnosis::State::skipped, can_probe ? "no peer was named" : "no node can start"});
    } else {
        check_paths(context, diagnoses);
    }
    return report_of(diagnoses);
}

}  // namespace railyard::cli

// `why`: a node's decisions and their evidence, in sentences.
#include <fmt/core.h>

#include "cli/cells.hpp"
#include "cli/context.hpp"
#include "cli/manage/verbs.hpp"
#include "cli/table.hpp"

namespace railyard::cli {
namespace {

std::string decision_for(const std::string& state) {
    if (state == "up") return "put to use";
    if (state == "suspect") return "taken out of use";
    return state == "down" ? "given up and redialled" : "set aside";
}

std::string use_of(const Json& path) {
    if (path["in_use"].truth()) return "is in use";
    if (path["state"].text() == "unproved" && !path["heard_seconds_ago"].is_null())
        return "carries only the peer's work, so the peer judges it";
    return "is NOT in use: " + path["idle_because"].text();
}

std::string path_story(const Json& path) {
    const Json& heard = path["heard_seconds_ago"];
    std::string text = fmt::format("  {} {}\n", path_cell(path), use_of(path));
    text += fmt::format("    {}, {}; {}, round trip {}; credits in use: {}\n", path["state"].text(),
                        heard.is_null() ? "never heard" : "last heard " + time_cell(heard.number()) + " ago",
                        rate_cell(path["mbit_per_s"]), time_cell(path["round_trip_us"].number() / 1e6),
                        credits_cell(path["credits"]));
    std::vector<Row> changes;
    for (const Json& change : path["changes"].list()) {
        changes.push_back(
            {change["time"].text(), fmt::format("({} ago)", time_cell(change["seconds_ago"].number())),
             fmt::format("{}, because {}", decision_for(change["state"].text()), change["evidence"].text())});
    }
    return text + show_table(changes, "    ");
}

std::string peer_story(const Json& peer) {
    std::string text = fmt::format("Peer {}, with {} operations pending\n", peer_cell(peer),
                                   peer["pending_operations"].integer());
    if (!peer["trouble"].text().empty())
        text += fmt::format("  It cannot be reached: {}\n", peer["trouble"].text());
    for (const Json& path : peer["paths"].list()) text += path_story(path);
    return text;
}

/// What affects every peer.
std::string node_story(const Json& status) {
    std::string text;
    for (const Json& each : status["interfaces"].list()) {
        if (each["state"].text() != "up")
            text += fmt::format("Interface {} is {}.\n", each["name"].text(), each["state"].text());
    }
    for (const Json& each : status["routes"].list()) {
        if (each["state"].text() == "up") continue;
        text += fmt::format("The route to {} through {} is down: {}.\n", each["net"].text(),
                            each["gateway"].text(), each["trouble"].text());
    }
    for (const Json& each : status["faults"].list()) {
        text += fmt::format("A '{}' fault was injected on {}, and ends in {}.\n", each["kind"].text(),
                            each["interface"].text(), time_cell(each["seconds_left"].number()));
    }
    return text;
}

}  // namespace

Report explain_paths(Context& context) {
    const auto nid = context.arguments().value("NID");
    const Json status = context.running().ask("status", {{"peers", true}, {"nid", nid}});
    Report report{node_story(status)};
    for (const char* key : {"interfaces", "routes", "faults", "peers"})
        report.json.push_back({key, status[key]});
    for (const Json& peer : status["peers"].list())
        report.text += (report.text.empty() ? "" : "\n") + peer_story(peer);
    if (!status["peers"].list().empty()) return report;
    if (nid) {
        report.failure = {Errc::no_match, "the node knows no peer with that NID",
                          "an idle peer is forgotten; `railyard discover` finds it again"};
    } else {
        report.text += "The node has no peer now.\n";
    }
    return report;
}

}  // namespace railyard::cli

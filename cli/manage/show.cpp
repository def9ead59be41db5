// The `show` verbs.
#include <fmt/core.h>

#include "cli/cells.hpp"
#include "cli/context.hpp"
#include "cli/manage/lnetctl_shape.hpp"
#include "cli/manage/verbs.hpp"
#include "cli/table.hpp"
#include "conf/lnet_names.hpp"
#include "conf/node_settings.hpp"
#include "conf/write_lnetctl.hpp"
#include "conf/write_toml.hpp"

namespace railyard::cli {
namespace {

using YamlShape = Json::Object (*)(const Json&);

Report shown(Context& context, const char* key, const Json& data, std::string text,
             YamlShape shape = nullptr) {
    if (shape != nullptr && context.arguments().has("--yaml")) text = show_yaml(shape(data));
    return {std::move(text), {{key, data}}};
}

bool wants_details(Context& context) { return context.arguments().log_level == LogLevel::debug; }

Json::List on_the_net_asked_for(Context& context, const Json& all) {
    Json::List list = all.list();
    if (const auto net = context.arguments().value("--net"))
        std::erase_if(list, [&](const Json& each) { return !conf::is_same_net(each["net"].text(), *net); });
    return list;
}

/// Rows of one kind that follow each other make one table.
std::string driver_tables(const Json& interface) {
    std::string text;
    std::vector<Row> rows;
    std::string kind;
    const auto finish = [&] {
        if (!rows.empty())
            text += fmt::format("\n{}: {}\n{}", interface["name"].text(), kind, show_table(rows, "  "));
        rows.clear();
    };
    for (const Json& row : interface["driver"].list()) {
        Row names;
        Row values;
        for (const auto& [name, value] : row["facts"].object()) {
            names.push_back(name);
            values.push_back(cell(value));
        }
        if (rows.empty() || row["kind"].text() != kind || names != rows.front()) {
            finish();
            rows.push_back(names);
        }
        kind = row["kind"].text();
        rows.push_back(values);
    }
    finish();
    return text;
}

std::string table_or(const std::vector<Row>& rows, const char* nothing) {
    return rows.size() > 1 ? show_table(rows) : fmt::format("{}\n", nothing);
}

std::string pairs_table(const Json& object) {
    std::vector<Row> rows;
    for (const auto& [name, value] : object.object()) rows.push_back({name, cell(value)});
    return show_table(rows);
}

}  // namespace

Report show_nets(Context& context) {
    const Json::List interfaces =
        on_the_net_asked_for(context, context.running().ask("status")["interfaces"]);
    std::vector<Row> rows{
        {"net", "interface", "NID", "state", "speed", "sent", "received", "credits in use"}};
    std::string details;
    for (const Json& each : interfaces) {
        rows.push_back({each["net"].text(), each["name"].text(), each["nid"].text(), each["state"].text(),
                        rate_cell(each["speed_mbit_per_s"]), bytes_cell(each["sent_bytes"]),
                        bytes_cell(each["received_bytes"]), interface_credits_cell(each)});
        if (wants_details(context)) details += driver_tables(each);
    }
    return shown(context, "interfaces", interfaces, table_or(rows, "No interface.") + details, nets_shape);
}

Report show_peers(Context& context) {
    const Json peers = context.running().ask(
        "status", {{"peers", true}, {"nid", context.arguments().value("--nid")}})["peers"];
    std::vector<Row> rows{{"peer", "exactly once", "bad paths", "pending", "NIDs"}};
    std::vector<Row> paths{{"path", "state", "rate", "round trip", "sent", "received", "credits in use"}};
    for (const Json& peer : peers.list()) {
        std::string nids;
        for (const Json& nid : peer["nids"].list()) nids += (nids.empty() ? "" : ",") + nid.text();
        int bad = 0;
        for (const Json& path : peer["paths"].list()) {
            bad += path["state"].text() == "suspect" || path["state"].text() == "down" ? 1 : 0;
            paths.push_back({path_cell(path), path["state"].text(), rate_cell(path["mbit_per_s"]),
                             time_cell(path["round_trip_us"].number() / 1e6), bytes_cell(path["sent_bytes"]),
                             bytes_cell(path["received_bytes"]), credits_cell(path["credits"])});
        }
        rows.push_back({peer_cell(peer), peer["exactly_once"].truth() ? "yes" : "no",
                        fmt::format("{} of {}", bad, peer["paths"].list().size()),
                        cell(peer["pending_operations"]), nids});
    }
    const std::string details = wants_details(context) && paths.size() > 1 ? "\n" + show_table(paths) : "";
    return shown(context, "peers", peers, table_or(rows, "No peer.") + details, peers_shape);
}

Report show_routes(Context& context) {
    const Json::List routes = on_the_net_asked_for(context, context.running().ask("status")["routes"]);
    std::vector<Row> rows{{"net", "gateway", "hops", "priority", "state", "why"}};
    for (const Json& each : routes) {
        rows.push_back({each["net"].text(), each["gateway"].text(), cell(each["hops"]),
                        cell(each["priority"]), each["state"].text(), each["trouble"].text()});
    }
    return shown(context, "routes", routes, table_or(rows, "No route."), routes_shape);
}

Report show_udsp(Context& context) {
    Json::List rules;
    std::vector<Row> rows{{"idx", "src", "dst", "rte", "priority"}};
    for (const UdspConfig& rule : context.running().config().udsp) {
        Json::Object object{{"idx", rules.size()}};
        for (const auto& [key, text] : {std::pair{"src", rule.src}, {"dst", rule.dst}, {"rte", rule.rte}}) {
            if (!text.empty()) object.push_back({key, text});
        }
        object.push_back({"priority", rule.priority.value_or(0)});
        rows.push_back({std::to_string(rules.size()), rule.src, rule.dst, rule.rte,
                        std::to_string(rule.priority.value_or(0))});
        rules.emplace_back(std::move(object));
    }
    return shown(context, "udsp", rules, table_or(rows, "No rule."), udsp_shape);
}

Report show_faults(Context& context) {
    const Json faults = context.running().ask("status")["faults"];
    std::vector<Row> rows{{"fault", "interface", "NID", "share", "delay", "ends in"}};
    for (const Json& each : faults.list()) {
        const double delay = each["delay_seconds"].number();
        rows.push_back({each["kind"].text(), each["interface"].text(), each["nid"].text(),
                        fmt::format("{:g}%", each["percent"].number()), delay > 0 ? time_cell(delay) : "",
                        time_cell(each["seconds_left"].number())});
    }
    return shown(context, "faults", faults, table_or(rows, "No fault."));
}

Report show_stats(Context& context) {
    const Json status = context.running().ask("status");
    Report report =
        shown(context, "counters", status["counters"], pairs_table(status["counters"]), stats_shape);
    report.json.push_back({"router_buffers", status["router_buffers"]});
    std::vector<Row> pools{{"router buffers", "in use"}};
    for (const auto& [name, pool] : status["router_buffers"].object())
        pools.push_back({name, credits_cell(pool)});
    if (pools.size() > 1 && !context.arguments().has("--yaml")) report.text += "\n" + show_table(pools);
    return report;
}

Report show_global(Context& context) {
    const Config config = context.running().config();
    Json::Object settings;
    for (const conf::NodeSetting& setting : conf::node_settings()) {
        settings.push_back({std::string{setting.name}, setting.value_in(config)});
    }
    return shown(context, "global", settings, pairs_table(settings), global_shape);
}

Report export_running(Context& context) {
    const Config config = context.running().config();
    const bool as_yaml = context.arguments().has("--yaml");
    const std::string text = as_yaml ? conf::write_lnetctl(config).yaml : conf::write_toml(config);
    return {text, {{as_yaml ? "yaml" : "toml", text}}};
}

}  // namespace railyard::cli

#include "cli/checked_node.hpp"

#include <fmt/core.h>

#include "cli/report.hpp"
#include "conf/node_settings.hpp"
#include "conf/tunables.hpp"
#include "conf/wording.hpp"
#include "conf/write_toml.hpp"
#include "services/control/views.hpp"

namespace railyard::cli {
namespace {

using conf::toml_line, conf::toml_list, importer::CheckedNode;

std::vector<std::string> interfaces_of(const conf::ResolvedNet& net) {
    std::vector<std::string> names;
    for (const InterfaceConfig& interface : net.interfaces) {
        if (!interface.name.empty()) names.push_back(interface.name);
    }
    return names;
}

/// The keys of a [[route]] or [[udsp]], with no value for those that are not set.
using Keys = std::vector<std::pair<std::string, std::optional<conf::Scalar>>>;

Keys keys_of(const conf::Route& route, NetTypes types) {
    return {{"net", route.net.to_string(types)},
            {"gateway", route.gateway.nid.to_string(types)},
            {"hops", route.hops ? std::optional<conf::Scalar>{std::int64_t{*route.hops}} : std::nullopt},
            {"priority", std::int64_t{route.priority}},
            {"pid", static_cast<std::int64_t>(route.gateway.pid)}};
}

Keys keys_of(const wire::UdspRule& rule) {
    const auto text = [](const std::optional<wire::NidRange>& range) {
        return range ? std::optional<conf::Scalar>{range->text()} : std::nullopt;
    };
    return {{"src", text(rule.src)},
            {"dst", text(rule.dst)},
            {"rte", text(rule.rte)},
            {"priority", static_cast<std::int64_t>(rule.priority)}};
}

std::string toml_table(std::string_view name, const Keys& keys) {
    std::string text = fmt::format("\n[[{}]]\n", name);
    for (const auto& [key, value] : keys) text += value ? toml_line(key, *value, "") : "";
    return text;
}

std::string remark_on(const conf::Setting& setting) {
    std::string remark = setting.written ? "" : "default";
    if (setting.written && setting.written->value != conf::value_of(setting)) {
        remark = "written as " + conf::to_toml(setting.written->value);
    }
    return remark + (remark.empty() || setting.note.empty() ? "" : ": ") + setting.note;
}

std::string entry_toml(const conf::ResolvedEntry& entry) {
    std::string text = toml_table(entry.table->name, {{"name", entry.name}});
    for (const conf::Setting& setting : entry.settings) {
        text += setting.declared->type == RY_NAMES
                    ? fmt::format("{} = {}\n", setting.declared->name,
                                  toml_list(conf::between_commas(setting.text)))
                    : toml_line(setting.declared->name, conf::value_of(setting), remark_on(setting));
    }
    return text;
}

std::vector<std::string> ranges_of(const NetConfig& net) {
    return net.ip_ranges.value_or(std::vector<std::string>{});
}

std::string net_toml(const conf::ResolvedNet& net, NetTypes types, std::string_view condition) {
    std::vector<std::string> interfaces = interfaces_of(net);
    for (std::size_t at = 0; at < interfaces.size(); ++at)
        interfaces[at] += conf::cpt_list(net.interfaces[at].cpts);
    std::string text = "\n[[net]]\n" + toml_line("name", net.net.to_string(types),
                                                 fmt::format("the {} driver", net.driver->name));
    text += condition;
    text += fmt::format("interfaces = {}{}\n", toml_list(interfaces),
                        interfaces.empty() ? " # the driver picks one" : "");
    if (const std::string cpts = conf::cpt_list(net.interfaces.front().cpts);
        interfaces.empty() && !cpts.empty())
        text += fmt::format("cpt = {}\n", cpts);
    if (net.fallback) text += "fallback = true\n";
    if (net.health_only) text += "health_only = true\n";
    if (!net.settings.empty()) text += "[net.tunables]\n";
    for (const conf::Setting& setting : net.settings) {
        text += toml_line(setting.declared->name, conf::value_of(setting), remark_on(setting));
    }
    return text;
}

Json table_json(const Keys& keys) {
    Json::Object table;
    for (const auto& [key, value] : keys) table.push_back({key, value});
    return table;
}

Json entry_json(const conf::ResolvedEntry& entry) {
    Json::Object values;
    for (const conf::Setting& setting : entry.settings) {
        const std::vector<std::string> names = conf::between_commas(setting.text);
        values.push_back({setting.declared->name, setting.declared->type == RY_NAMES
                                                      ? Json{Json::List(names.begin(), names.end())}
                                                      : Json(conf::value_of(setting))});
    }
    return Json::Object{{"table", entry.table->name}, {"name", entry.name}, {"values", values}};
}

Json net_json(const conf::ResolvedNet& net, NetTypes types) {
    Json::Object tunables;
    for (const conf::Setting& setting : net.settings) {
        tunables.push_back({setting.declared->name,
                            Json::Object{{"value", conf::value_of(setting)},
                                         {"written", setting.written ? Json(setting.written->value) : Json{}},
                                         {"note", setting.note}}});
    }
    const std::vector<std::string> interfaces = interfaces_of(net);
    Json::List cpts;
    for (const InterfaceConfig& interface : net.interfaces) {
        Json::List numbers;
        for (const std::uint32_t cpt : interface.cpts) numbers.emplace_back(std::int64_t{cpt});
        cpts.emplace_back(std::move(numbers));
    }
    return Json::Object{{"name", net.net.to_string(types)},
                        {"driver", net.driver->name},
                        {"interfaces", Json::List(interfaces.begin(), interfaces.end())},
                        {"cpts", cpts},
                        {"fallback", net.fallback},
                        {"health_only", net.health_only},
                        {"tunables", tunables}};
}

}  // namespace

std::string as_toml(const CheckedNode& checked) {
    const NetTypes types = checked.resolved.net_types;
    std::string text = "[node]\n";
    for (const conf::NodeSetting& setting : conf::node_settings()) {
        const conf::Scalar value = setting.value_in(checked.config);
        text += toml_line(setting.name, value, value == setting.value_in(Config{}) ? "default" : "");
    }
    if (const auto& list = checked.config.allow_peers)
        text += fmt::format("allow_peers = {}\n", toml_list(list->ranges));
    for (const conf::ResolvedNet& net : checked.resolved.nets) text += net_toml(net, types, {});
    for (const auto& [written, net] : checked.other_nets) {
        text += net_toml(net, types,
                         fmt::format("ip_ranges = {} # not this host\n{}", toml_list(ranges_of(written)),
                                     written.match_interfaces ? "match_interfaces = true\n" : ""));
    }
    for (const conf::ResolvedEntry& entry : checked.resolved.entries) text += entry_toml(entry);
    for (const Address& peer : checked.resolved.peers) {
        std::vector<std::string> nids;
        nids.reserve(peer.nids.size());
        for (const Nid& nid : peer.nids) nids.push_back(nid.to_string(types));
        text += fmt::format("\n[[peer]]\nnids = {}\n", toml_list(nids));
        if (peer.pid != Pid::lustre) text += toml_line("pid", static_cast<std::int64_t>(peer.pid), "");
    }
    for (const conf::Route& route : checked.resolved.routes)
        text += toml_table("route", keys_of(route, types));
    for (const wire::UdspRule& rule : checked.resolved.udsp) text += toml_table("udsp", keys_of(rule));
    return text;
}

Json file_json(const CheckedNode& checked) {
    const conf::Resolved& resolved = checked.resolved;
    Json::Object node;
    Json::List nets;
    Json::List peers;
    Json::List routes;
    Json::List udsp;
    Json::List entries;
    Json::List warnings;
    for (const conf::NodeSetting& setting : conf::node_settings()) {
        node.push_back({std::string{setting.name}, setting.value_in(checked.config)});
    }
    if (const auto& list = checked.config.allow_peers)
        node.push_back({"allow_peers", Json::List(list->ranges.begin(), list->ranges.end())});
    for (const conf::ResolvedNet& net : resolved.nets) nets.push_back(net_json(net, resolved.net_types));
    Json::List other_nets;
    for (const auto& [written, net] : checked.other_nets) {
        const std::vector<std::string> ranges = ranges_of(written);
        other_nets.emplace_back(Json::Object{{"ip_ranges", Json::List(ranges.begin(), ranges.end())},
                                             {"net", net_json(net, resolved.net_types)}});
    }
    for (const Address& peer : resolved.peers) peers.emplace_back(control::view(peer, resolved.net_types));
    for (const conf::Route& route : resolved.routes)
        routes.push_back(table_json(keys_of(route, resolved.net_types)));
    for (const wire::UdspRule& rule : resolved.udsp) udsp.push_back(table_json(keys_of(rule)));
    for (const conf::ResolvedEntry& entry : resolved.entries) entries.push_back(entry_json(entry));
    for (const Error& warning : resolved.warnings) warnings.emplace_back(error_json(warning));
    return Json::Object{{"file", checked.file},     {"valid", true},       {"node", node},     {"nets", nets},
                        {"other_nets", other_nets}, {"peers", peers},      {"routes", routes}, {"udsp", udsp},
                        {"entries", entries},       {"warnings", warnings}};
}

}  // namespace railyard::cli

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "conf/tunables.hpp"
#include "conf/wording.hpp"
#include "engine/drivers/loader.hpp"
#include "platform/host_name.hpp"
#include "platform/links.hpp"

namespace railyard::cli {
namespace {

/// A configuration that holds, with all that applies to it.
struct Checked {
    Config config;
    conf::Resolved resolved;
};

void warn_of_missing_interfaces(conf::Resolved& resolved) {
    std::vector<std::string> present = platform::interface_names();
    // A plugin may make the interface that its entry is about.
    for (const conf::ResolvedEntry& entry : resolved.entries) present.push_back(entry.name);
    for (const conf::ResolvedNet& net : resolved.nets) {
        // Only a driver knows the devices of a net without IP addresses.
        if (!std::ranges::find(resolved.net_types, net.net.type, &NetType::number)->has_ip_addresses)
            continue;
        for (const InterfaceConfig& interface : net.interfaces) {
            if (interface.name.empty() || std::ranges::count(present, interface.name) != 0) continue;
            resolved.warnings.push_back(conf::explain_missing(resolved, net, interface, present).error);
        }
    }
}

Result<Checked> check(const std::string& file, std::span<const ry_lnd* const> drivers) {
    auto config = Config::from_file(file);
    if (!config) return config.error();
    auto resolved = conf::resolve(*config, drivers, platform::addresses_of);
    if (!resolved) return resolved.error();
    warn_of_missing_interfaces(*resolved);
    // These show as `fallback` in their nets.
    std::erase_if(resolved->udsp,
                  [](const wire::UdspRule& rule) { return rule.priority == wire::Priority::last_resort; });
    if (config->nets.empty()) {
        resolved->warnings.push_back(conf::bad_config(file, "it has no [[net]]",
                                                      "add one, or the command will start no node with it"));
    }
    return Checked{*std::move(config), *std::move(resolved)};
}

std::vector<std::string> interfaces_of(const conf::ResolvedNet& net) {
    std::vector<std::string> names;
    for (const InterfaceConfig& interface : net.interfaces) {
        if (!interface.name.empty()) names.push_back(interface.name);
    }
    return names;
}

/// As in "[0,1]".
std::string cpts_of(const InterfaceConfig& interface) {
    std::string text;
    for (const std::uint32_t cpt : interface.cpts) text += fmt::format("{}{}", text.empty() ? '[' : ',', cpt);
    return text.empty() ? text : text + ']';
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

std::string toml_list(std::vector<std::string> texts) {
    for (std::string& text : texts) text = conf::to_toml(text);
    return fmt::format("[{}]", conf::join(texts));
}

std::string toml_line(std::string_view key, const conf::Scalar& value, std::string_view comment) {
    const std::string line = fmt::format("{} = {}", key, conf::to_toml(value));
    return comment.empty() ? line + "\n" : fmt::format("{:<31} # {}\n", line, comment);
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

std::vector<std::string> names_in(std::string_view list) {
    std::vector<std::string> names;
    for (; !list.empty(); list.remove_prefix(std::min(names.back().size() + 1, list.size())))
        names.emplace_back(list.substr(0, list.find(',')));
    return names;
}

std::string entry_toml(const conf::ResolvedEntry& entry) {
    std::string text = toml_table(entry.table->name, {{"name", entry.name}});
    for (const conf::Setting& setting : entry.settings) {
        text += setting.declared->type == RY_NAMES
                    ? fmt::format("{} = {}\n", setting.declared->name, toml_list(names_in(setting.text)))
                    : toml_line(setting.declared->name, conf::value_of(setting), remark_on(setting));
    }
    return text;
}

std::string as_toml(const Checked& checked) {
    const NetTypes types = checked.resolved.net_types;
    std::string text = "[node]\n";
    for (const conf::NodeSetting& setting : conf::node_settings()) {
        const conf::Scalar value = setting.value_in(checked.config);
        text += toml_line(setting.name, value, value == setting.value_in(Config{}) ? "default" : "");
    }
    for (const conf::ResolvedNet& net : checked.resolved.nets) {
        std::vector<std::string> interfaces = interfaces_of(net);
        for (std::size_t at = 0; at < interfaces.size(); ++at) interfaces[at] += cpts_of(net.interfaces[at]);
        text += "\n[[net]]\n" +
                toml_line("name", net.net.to_string(types), fmt::format("the {} driver", net.driver->name));
        text += fmt::format("interfaces = {}{}\n", toml_list(interfaces),
                            interfaces.empty() ? " # the driver picks one" : "");
        if (const std::string cpts = cpts_of(net.interfaces.front()); interfaces.empty() && !cpts.empty())
            text += fmt::format("cpt = {}\n", cpts);
        if (net.fallback) text += "fallback = true\n";
        if (!net.settings.empty()) text += "[net.tunables]\n";
        for (const conf::Setting& setting : net.settings) {
            text += toml_line(setting.declared->name, conf::value_of(setting), remark_on(setting));
        }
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

Json scalar_json(const conf::Scalar& scalar) {
    return std::visit([](const auto& value) { return Json{value}; }, scalar);
}

Json table_json(const Keys& keys) {
    Json::Object table;
    for (const auto& [key, value] : keys) table.push_back({key, value ? scalar_json(*value) : Json{}});
    return table;
}

Json entry_json(const conf::ResolvedEntry& entry) {
    Json::Object values;
    for (const conf::Setting& setting : entry.settings) {
        const std::vector<std::string> names = names_in(setting.text);
        values.push_back({setting.declared->name, setting.declared->type == RY_NAMES
                                                      ? Json{Json::List(names.begin(), names.end())}
                                                      : scalar_json(conf::value_of(setting))});
    }
    return Json::Object{{"table", entry.table->name}, {"name", entry.name}, {"values", values}};
}

Json net_json(const conf::ResolvedNet& net, NetTypes types) {
    Json::Object tunables;
    for (const conf::Setting& setting : net.settings) {
        tunables.push_back(
            {setting.declared->name,
             Json::Object{{"value", scalar_json(conf::value_of(setting))},
                          {"written", setting.written ? scalar_json(setting.written->value) : Json{}},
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
                        {"tunables", tunables}};
}

Json file_json(const std::string& file, const Result<Checked>& checked) {
    if (!checked)
        return Json::Object{{"file", file}, {"valid", false}, {"error", error_json(checked.error())}};
    const conf::Resolved& resolved = checked->resolved;
    Json::Object node;
    Json::List nets;
    Json::List peers;
    Json::List routes;
    Json::List udsp;
    Json::List entries;
    Json::List warnings;
    for (const conf::NodeSetting& setting : conf::node_settings()) {
        node.push_back({std::string{setting.name}, scalar_json(setting.value_in(checked->config))});
    }
    for (const conf::ResolvedNet& net : resolved.nets) nets.push_back(net_json(net, resolved.net_types));
    for (const Address& peer : resolved.peers) peers.emplace_back(address_json(peer, resolved.net_types));
    for (const conf::Route& route : resolved.routes)
        routes.push_back(table_json(keys_of(route, resolved.net_types)));
    for (const wire::UdspRule& rule : resolved.udsp) udsp.push_back(table_json(keys_of(rule)));
    for (const conf::ResolvedEntry& entry : resolved.entries) entries.push_back(entry_json(entry));
    for (const Error& warning : resolved.warnings) warnings.emplace_back(error_json(warning));
    return Json::Object{{"file", file}, {"valid", true},      {"node", node},
                        {"nets", nets}, {"peers", peers},     {"routes", routes},
                        {"udsp", udsp}, {"entries", entries}, {"warnings", warnings}};
}

}  // namespace

Report check_configs(Context& context) {
    const Arguments& arguments = context.arguments();
    const auto warn = [&](const Error& warning) {
        if (arguments.log_level <= LogLevel::warning)
            context.console().print("warning: " + warning.to_string());
    };
    const std::vector<engine::Plugin> plugins = engine::load_plugins(engine::plugin_folders());
    std::vector<const ry_lnd*> drivers;
    for (const engine::Plugin& plugin : plugins) {
        if (plugin.driver) {
            drivers.push_back(plugin.driver->table);
        } else {
            warn(plugin.driver.error());
        }
    }

    Report report;
    Json::List files;
    for (const std::string& file : arguments.config_files) {
        const Result<Checked> checked = check(file, drivers);
        if (arguments.json) files.push_back(file_json(file, checked));
        if (!checked) {
            if (report.failure) context.console().print("railyard: " + report.failure->to_string());
            report.failure = checked.error();
            continue;
        }
        std::ranges::for_each(checked->resolved.warnings, warn);
        if (arguments.config_files.size() > 1) {
            report.text += fmt::format("{}# {}\n", report.text.empty() ? "" : "\n", conf::quote(file));
        }
        if (!arguments.json) report.text += as_toml(*checked);
    }
    report.json = {{"valid", !report.failure}, {"files", std::move(files)}};
    return report;
}

}  // namespace railyard::cli

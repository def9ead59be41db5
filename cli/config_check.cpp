#include <fmt/core.h>

#include <algorithm>

#include "cli/checked_node.hpp"
#include "cli/commands.hpp"
#include "cli/values.hpp"
#include "conf/wording.hpp"
#include "conf/write_toml.hpp"
#include "importer/compare.hpp"
#include "importer/link_needs.hpp"
#include "importer/load.hpp"
#include "importer/stand_ins.hpp"
#include "platform/links.hpp"

namespace railyard::cli {
namespace {

using importer::CheckedNode, importer::Source, importer::StandIns;

/// One node's files, or why one of them cannot be read.
struct NodeFiles {
    std::string name;
    Result<std::vector<Source>> sources;
};

/// Each TOML file is a node, and LNet's own files together are one more.
std::vector<NodeFiles> nodes_in(std::span<const std::string> paths) {
    std::vector<NodeFiles> nodes;
    std::optional<std::size_t> lnet;
    for (const std::string& path : paths) {
        auto source = Source::read(path);
        if (!source) {
            nodes.push_back({path, source.error()});
            continue;
        }
        const bool is_lnet = source->kind != Source::Kind::toml;
        if (!is_lnet || !lnet) nodes.push_back({"", std::vector<Source>{}});
        if (is_lnet && !lnet) lnet = nodes.size() - 1;
        NodeFiles& node = is_lnet ? nodes[*lnet] : nodes.back();
        node.name += (node.name.empty() ? "" : ", ") + path;
        node.sources->push_back(*std::move(source));
    }
    return nodes;
}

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

Result<CheckedNode> check_node(const NodeFiles& files, const importer::Drivers& drivers, StandIns& names) {
    if (!files.sources) return files.sources.error();
    auto loaded = importer::load(*files.sources, drivers);
    if (!loaded) return loaded.error();
    const auto own = platform::own_addresses();
    auto resolved = conf::resolve(loaded->config, drivers.tables, names.lookup(), own);
    if (!resolved) return names.restore(resolved.error());
    auto others = importer::nets_of_other_hosts(loaded->config, drivers, own);
    if (!others) return others.error();
    warn_of_missing_interfaces(*resolved);
    // These show as `fallback` in their nets.
    std::erase_if(resolved->udsp,
                  [](const wire::UdspRule& rule) { return rule.priority == wire::Priority::last_resort; });
    if (loaded->config.nets.empty()) {
        resolved->warnings.push_back(conf::bad_config(files.name, "it has no [[net]]",
                                                      "add one, or the command will start no node with it"));
    } else if (resolved->nets.empty()) {
        resolved->warnings.push_back(conf::bad_config(files.name, "none of its nets is for this host",
                                                      "check its routes on a host that it is for"));
    }
    std::ranges::move(loaded->warnings(), std::back_inserter(resolved->warnings));
    for (Error& warning : resolved->warnings) warning = names.restore(std::move(warning));
    return CheckedNode{files.name, std::move(loaded->config), *std::move(resolved), *std::move(others)};
}

/// Puts host names back in place of their stand-ins.
void restore_names(Json& json, const StandIns& names) {
    if (auto* text = std::get_if<std::string>(&json.value)) *text = names.restore(*text);
    if (auto* list = std::get_if<Json::List>(&json.value)) {
        for (Json& item : *list) restore_names(item, names);
    }
    if (auto* object = std::get_if<Json::Object>(&json.value)) {
        for (auto& [name, item] : *object) restore_names(item, names);
    }
}

std::optional<importer::Link> link_in(const Arguments& arguments) {
    if (arguments.message_size.is_zero())
        throw Failure{{Errc::invalid_argument, "--size cannot be 0", "use 1 to 1M"}};
    if (arguments.link_rate && arguments.round_trip)
        return importer::Link{*arguments.link_rate, *arguments.round_trip, arguments.message_size};
    if (!arguments.config_files.empty()) return std::nullopt;
    throw Failure{
        {Errc::invalid_argument, "FILE is required", "name a file, or a link with --rate and --rtt"}};
}

void report_link(const importer::Link& link, Report& report) {
    report.text.insert(
        0, conf::as_comment(fmt::format(
               "{} with a round trip of {:g} ms holds {}. To fill it with messages of {},\none peer needs {} "
               "credits on TCP, or {} on RDMA. A router needs as many buffers for each direction.",
               show_rate(link.rate), in_microseconds(link.round_trip) / 1000, show_size(link.in_flight()),
               show_size(link.message), link.tcp_credits(), link.rdma_credits())));
    report.json.push_back({"link", Json::Object{{"bytes_in_flight", link.in_flight().count()},
                                                {"tcp_credits", link.tcp_credits()},
                                                {"rdma_credits", link.rdma_credits()}}});
}

/// The last is the command's own failure, and is printed for it.
void add_failure(Context& context, Report& report, Error error) {
    if (report.failure) context.console().print("railyard: " + report.failure->to_string());
    report.failure = std::move(error);
}

/// Only nodes that hold by themselves are compared. A fault between them fails the check, with status 1.
void report_comparison(Context& context, std::span<const CheckedNode> nodes, const StandIns& names,
                       Report& report) {
    importer::Comparison comparison = report.failure ? importer::Comparison{} : importer::compare(nodes);
    Json::List faults;
    Json::List warnings;
    for (const Error& warning : comparison.warnings) {
        context.warn(names.restore(warning));
        warnings.emplace_back(error_json(names.restore(warning)));
    }
    for (Error& fault : comparison.faults) {
        fault.code = Errc::no_route;
        faults.emplace_back(error_json(names.restore(fault)));
        add_failure(context, report, names.restore(fault));
    }
    report.json.push_back({"between", Json::Object{{"faults", faults}, {"warnings", warnings}}});
}

}  // namespace

Report check_configs(Context& context) {
    const Arguments& arguments = context.arguments();
    const std::optional<importer::Link> link = link_in(arguments);
    const auto drivers = importer::Drivers::load();
    for (const engine::Plugin& plugin : drivers.plugins) {
        if (!plugin.driver) context.warn(plugin.driver.error());
    }

    Report report;
    StandIns names;
    Json::List files;
    std::vector<CheckedNode> nodes;
    const std::vector<NodeFiles> given = nodes_in(arguments.config_files);
    for (const NodeFiles& node : given) {
        Result<CheckedNode> checked = check_node(node, drivers, names);
        if (!checked) {
            files.emplace_back(
                Json::Object{{"file", node.name}, {"valid", false}, {"error", error_json(checked.error())}});
            add_failure(context, report, checked.error());
            continue;
        }
        if (link)
            std::ranges::move(importer::shortfalls(*checked, *link),
                              std::back_inserter(checked->resolved.warnings));
        for (const Error& warning : checked->resolved.warnings) context.warn(warning);
        if (given.size() > 1)
            report.text += fmt::format("{}# {}\n", report.text.empty() ? "" : "\n", conf::quote(node.name));
        if (arguments.json) {
            restore_names(files.emplace_back(file_json(*checked)), names);
        } else {
            report.text += names.restore(as_toml(*checked));
        }
        nodes.push_back(*std::move(checked));
    }
    report_comparison(context, nodes, names, report);
    if (link) report_link(*link, report);
    report.json.insert(report.json.begin(), {"valid", !report.failure});
    report.json.push_back({"files", std::move(files)});
    return report;
}

}  // namespace railyard::cli

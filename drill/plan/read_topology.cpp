#include "drill/plan/read_topology.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/from_toml.hpp"
#include "conf/ip_ranges.hpp"
#include "conf/wording.hpp"
#include "drill/plan/wiring.hpp"
#include "platform/links.hpp"
#include "wire/nid.hpp"

namespace railyard::drill {
namespace {

constexpr Rate usual_rail = 100_mbit;
constexpr std::size_t addresses_of_a_rail = 32;

std::string read_name(const Table& table, std::string fallback, const Names& taken) {
    std::string name = table.text("name").value_or(std::move(fallback));
    if (!is_plain_name(name) || name == "lo") {
        table.refuse("name", conf::quote(name) + " cannot be a name in the lab",
                     "start with a letter, and use up to 15 letters, digits, - and _");
    }
    if (std::ranges::count(taken, name) != 0)
        table.refuse("name", "there is a rail or a host called " + name + " already",
                     "give each its own name");
    return name;
}

std::string read_net(const Table& table) {
    std::string name = table.text("net").value_or("tcp");
    const auto net = Net::parse(name);
    if (!net) return name;  // It is empty, or for the node to judge: a plugin may add its type.
    if (net->type == wire::o2ib_type) {
        table.refuse("net", "the lab has no RDMA cards for net " + name,
                     "use a tcp net in its place, or drill on real hosts with --peer");
    }
    return net->to_string();
}

void read_rails(const Table& file, Topology& topology) {
    Names switches;
    for (const Table& table : file.tables("rail", max_rails)) {
        table.allow_only({"name", "rate_mbit", "net", "switch"});
        Rail rail{.name = read_name(table, fmt::format("rail{}", switches.size()), names_of(topology.rails)),
                  .rate = table.rate("rate_mbit", 0).value_or(usual_rail),
                  .net = read_net(table)};
        switches.push_back(table.text("switch").value_or(rail.name));
        if (std::ranges::count(switches, switches.back()) > std::ptrdiff_t{max_rails_of_a_switch}) {
            table.refuse("switch", fmt::format("a switch takes at most {} rails", max_rails_of_a_switch),
                         "put this one on another switch");
        }
        rail.switch_number = table.index_of("switch", switches.back(), switches);
        topology.rails.push_back(std::move(rail));
    }
    if (switches.empty()) {
        file.refuse({}, "this drill has no [[rail]]",
                    "add one for each rail of the lab; or, for real hosts, give --peer and -c FILE.toml");
    }
}

/// Plugs the last host in.
void add_port(Topology& topology, std::size_t rail) {
    const std::size_t host = topology.hosts.size() - 1;
    const std::size_t subnet = topology.rails[rail].switch_number;
    const auto earlier = static_cast<std::size_t>(
        std::ranges::count(std::span{topology.rails}.first(rail), subnet, &Rail::switch_number));
    topology.ports.push_back(
        {.host = host,
         .rail = rail,
         .device = topology.rails[rail].name,
         .addresses = {{lab_address(subnet, earlier * addresses_of_a_rail + host + 1)}}});
}

/// All but the lab's own keys are the node's.
Config read_node_config(const Table& table) {
    const Names own{"name", "rails", "setup"};
    conf::Value rest = table.value();
    std::erase_if(rest.items,
                  [&](const conf::Value& item) { return std::ranges::count(own, item.key) != 0; });
    for (const conf::Value& item : rest.items) {
        if (item.kind == conf::Value::Kind::table) continue;
        if (!item.items.empty() && item.items.front().kind == conf::Value::Kind::table) continue;
        table.refuse(item.key, fmt::format("unknown key {} in [[host]]", conf::quote(item.key)),
                     conf::suggest(item.key, own) + "; a node's setting reads like node.forwarding = true");
    }
    return conf::to_config(rest, table.file()).value();
}

void read_host(const Table& table, Topology& topology) {
    const Names rails = names_of(topology.rails);
    Names taken = names_of(topology.hosts);
    taken.insert(taken.end(), rails.begin(), rails.end());
    table.require("name", R"("a")");
    topology.hosts.push_back(
        {read_name(table, {}, taken), read_node_config(table), table.text("setup").value_or("")});

    const Names chosen = table.has("rails") ? table.texts("rails") : rails;
    if (chosen.empty()) table.refuse("rails", "this host is on no rail", "name one, or remove `rails`");
    for (const std::string& name : chosen) {
        if (std::ranges::count(chosen, name) > 1)
            table.refuse("rails", fmt::format("`rails` names {} twice", conf::quote(name)), "remove one");
        add_port(topology, table.index_of("rails", name, rails));
    }
}

Config without_host_changes(Config config) {
    for (NetConfig& net : config.nets)
        std::erase_if(net.tunables, [](const TunableConfig& tunable) { return tunable.name == "fix_arp"; });
    for (const TableEntry& entry : config.entries) {
        if (slaves_of(entry).empty() ||
            std::ranges::count(entry.values, "address", &TunableConfig::name) == 0)
            continue;
        throw Failure{
            conf::bad_config(entry.place,
                             "a drill leaves this host's network alone, and bond " + conf::quote(entry.name) +
                                 " would move an address",
                             "drill the bond without --peer; here, name its active slave in its place")};
    }
    return config;
}

}  // namespace

Topology read_topology(const Table& file) {
    Topology topology;
    read_rails(file, topology);
    const std::vector<Table> hosts = file.tables("host", max_hosts);
    for (const Table& table : hosts) read_host(table, topology);
    if (hosts.empty()) {
        for (const char* name : {"a", "b"}) {
            topology.hosts.push_back({name});
            for (std::size_t rail = 0; rail < topology.rails.size(); ++rail) add_port(topology, rail);
        }
    }
    for (std::size_t host = 0; host < topology.hosts.size(); ++host) {
        wire_interfaces(topology, host, (hosts.empty() ? file : hosts[host]).place());
    }
    for (std::size_t host = 0; host < topology.hosts.size(); ++host) wire_routes(topology, host);
    return topology;
}

Topology real_topology(const Config& config) {
    Topology topology{.hosts = {{"this host", without_host_changes(config)}}};
    for (const NetConfig& net : conf::nets_on_host(config.nets, platform::own_addresses()).value()) {
        for (const InterfaceConfig& interface : net.interfaces) {
            if (std::ranges::count(topology.rails, interface.name, &Rail::name) != 0) continue;
            topology.ports.push_back({.rail = topology.rails.size(), .device = interface.name});
            topology.rails.push_back({.name = interface.name, .net = net.name});
        }
    }
    if (topology.rails.empty())
        throw Failure{conf::bad_config({}, "the node names no interface",
                                       "name them, so that the drill can fail them")};
    return topology;
}

}  // namespace railyard::drill

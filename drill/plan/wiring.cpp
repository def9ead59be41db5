#include "drill/plan/wiring.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "conf/wording.hpp"
#include "wire/nid.hpp"

namespace railyard::drill {
namespace {

/// A Portals net, whose software provider takes an IPv4 address for a number.
bool is_numbered(const std::string& net) {
    const auto parsed = Net::parse(net);
    const NetType* type = parsed ? wire::find_net_type(*parsed, {}) : nullptr;
    return type != nullptr && !type->has_ip_addresses;
}

std::string nid_of(const std::string& ip, const std::string& net) {
    return is_numbered(net) ? fmt::format("{}@{}", ::inet_network(ip.c_str()), net) : ip + "@" + net;
}

void add_interface(Config& config, const std::string& net, const InterfaceConfig& interface) {
    auto found = std::ranges::find(config.nets, net, &NetConfig::name);
    if (found == config.nets.end())
        found = config.nets.insert(found, {.name = net, .place = interface.place});
    found->interfaces.push_back(interface);
}

/// Gives the name of each slave's bond.
std::map<std::string, std::string> wire_bonds(Topology& topology, std::size_t host) {
    std::map<std::string, std::string> bonds;
    for (TableEntry& entry : topology.hosts[host].config.entries) {
        for (const std::string& slave : slaves_of(entry)) {
            const auto port = std::ranges::find_if(
                topology.ports, [&](const Port& each) { return each.host == host && each.device == slave; });
            if (port == topology.ports.end() || !bonds.emplace(slave, entry.name).second) {
                throw Failure{conf::bad_config(
                    entry.place, "slave " + conf::quote(slave) + " is no free rail of this host",
                    "name rails that the host is on, each in one bond")};
            }
            if (std::ranges::count(entry.values, "address", &TunableConfig::name) == 0)
                entry.values.push_back({"address", port->addresses.front().ip + "/24", entry.place});
            port->addresses.clear();
        }
    }
    return bonds;
}

}  // namespace

std::vector<std::string> slaves_of(const TableEntry& entry) {
    const auto found = std::ranges::find(entry.values, "slaves", &TunableConfig::name);
    if (entry.table != "bond" || found == entry.values.end()) return {};
    const auto* list = std::get_if<std::string>(&found->value);
    return conf::between_commas(list != nullptr ? *list : "");
}

void wire_interfaces(Topology& topology, std::size_t host, const std::string& place) {
    const auto bonds = wire_bonds(topology, host);
    Config& config = topology.hosts[host].config;
    if (std::ranges::any_of(config.nets, [](const NetConfig& net) { return !net.interfaces.empty(); }))
        return;
    std::vector<std::string> wired;
    for (const std::size_t index : topology.ports_of({.host = host})) {
        const Port& port = topology.ports[index];
        const std::string& net = topology.rails[port.rail].net;
        const auto bond = bonds.find(port.device);
        const std::string name = bond != bonds.end() ? bond->second : port.device;
        if (net.empty() || std::ranges::count(wired, name) != 0) continue;
        wired.push_back(name);
        add_interface(config, net, {name, place});
    }
}

void wire_routes(Topology& topology, std::size_t host) {
    Config& config = topology.hosts[host].config;
    if (!config.routes.empty() || config.forwarding) return;
    const auto is_own = [&](const std::string& net) {
        return std::ranges::count(config.nets, net, &NetConfig::name) != 0;
    };
    for (std::size_t router = 0; router < topology.hosts.size(); ++router) {
        const Config& gateway = topology.hosts[router].config;
        const auto near = std::ranges::find_if(topology.ports, [&](const Port& port) {
            return port.host == router && !port.addresses.empty() && is_own(topology.rails[port.rail].net);
        });
        if (!gateway.forwarding || near == topology.ports.end()) continue;
        for (const NetConfig& far : gateway.nets) {
            if (is_own(far.name)) continue;
            config.routes.push_back(
                {.net = far.name,
                 .gateway = nid_of(near->addresses.front().ip, topology.rails[near->rail].net),
                 .hops = 1,
                 .pid = gateway.pid,
                 .place = far.place});
        }
    }
}

}  // namespace railyard::drill

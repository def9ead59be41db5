#include "services/selftest/single_path.hpp"

#include <algorithm>

#include "conf/ip_ranges.hpp"
#include "platform/links.hpp"

namespace railyard::selftest {
namespace {

const NetConfig& net_of(const Config& config, const PathStatus& path, NetTypes types) {
    const auto net = std::ranges::find_if(config.nets, [&](const NetConfig& each) {
        return Net::parse(each.name, types).value() == path.gateway.value_or(path.remote).net() &&
               (each.interfaces.empty() ||
                std::ranges::count(each.interfaces, path.interface, &InterfaceConfig::name) > 0);
    });
    if (net != config.nets.end()) return *net;
    throw Failure{{Errc::system, "the config has no interface " + path.interface}};
}

SinglePath confine(const Config& config, const NodeStatus& status, const PathStatus& path, Pid pid,
                   NetTypes types) {
    const NetConfig& net = net_of(config, path, types);
    const auto place =
        std::ranges::find(net.interfaces, path.interface, &InterfaceConfig::name) - net.interfaces.begin();
    SinglePath single{path.interface, path.remote.to_string(types), std::nullopt, PeerId{path.remote, pid},
                      with_one_interface(config, net, static_cast<std::size_t>(place))};
    single.config.discovery = false;
    if (!path.gateway) return single;

    const auto gateway = std::ranges::find_if(status.peers, [&](const PeerStatus& peer) {
        return peer.is_gateway && std::ranges::count(peer.address.nids, *path.gateway) > 0;
    });
    single.gateway = path.gateway->to_string(types);
    single.config.routes = {{.net = path.remote.net().to_string(types),
                             .gateway = path.gateway->to_string(types),
                             .pid = gateway == status.peers.end() ? Pid::lustre : gateway->address.pid}};
    return single;
}

}  // namespace

Config on_this_host(Config config) {
    std::vector<NetConfig> nets;
    for (NetConfig& net : conf::nets_on_host(config.nets, platform::own_addresses()).value()) {
        if (const auto known = Net::parse(net.name)) net.name = known->to_string();
        net.ip_ranges.reset();
        const auto same = std::ranges::find(nets, net.name, &NetConfig::name);
        if (same != nets.end()) {
            same->interfaces.insert(same->interfaces.end(), net.interfaces.begin(), net.interfaces.end());
            same->tunables.insert(same->tunables.end(), net.tunables.begin(), net.tunables.end());
            same->fallback = same->fallback || net.fallback;
            same->health_only = same->health_only || net.health_only;
        } else if (net.name != "lo") {
            nets.push_back(std::move(net));
        }
    }
    config.nets = std::move(nets);
    return config;
}

Config with_one_interface(Config config, NetConfig net, std::size_t place) {
    if (!net.interfaces.empty()) net.interfaces = {InterfaceConfig{net.interfaces.at(place)}};
    std::erase_if(config.entries, [&](const TableEntry& entry) {
        return std::ranges::count(net.interfaces, entry.name, &InterfaceConfig::name) == 0;
    });
    config.nets = {std::move(net)};
    config.peers.clear();
    config.routes.clear();
    config.udsp.clear();
    config.forwarding = false;
    return config;
}

std::vector<SinglePath> find_paths(const Config& config, const NodeOptions& options, std::string_view peer,
                                   Duration timeout) {
    Config quiet = on_this_host(config);
    quiet.forwarding = false;
    Node node = Node::start(quiet, options).value();
    const PeerId name = node.add_peer(peer).value();
    const auto reply = node.ping(name, timeout);
    if (reply) {
        Address all = reply->address;
        all.pid = name.pid;
        if (std::ranges::count(all.nids, name.nid) == 0) all.nids.push_back(name.nid);
        static_cast<void>(node.add_peer(all).value());
    }

    const NodeStatus status = node.status();
    std::vector<SinglePath> paths;
    for (const PeerStatus& known : status.peers) {
        if (known.address.pid != name.pid || std::ranges::count(known.address.nids, name.nid) == 0) continue;
        for (const PathStatus& path : known.paths) {
            if (!net_of(quiet, path, node.net_types()).health_only)
                paths.push_back(confine(quiet, status, path, name.pid, node.net_types()));
        }
    }
    if (paths.empty())
        throw Failure{
            reply ? Error{Errc::no_route, "that peer is this node itself, or only on a net for health"}
                  : reply.error()};
    for (const InterfaceStatus& each : status.interfaces) {
        if (each.nid) continue;
        paths.push_back({each.name,
                         std::string{peer},
                         std::nullopt,
                         name,
                         {},
                         Error{Errc::no_route, each.name + " is " + std::string{describe(each.state)},
                               "see `railyard doctor`"}});
    }
    return paths;
}

}  // namespace railyard::selftest

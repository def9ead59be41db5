#include "services/selftest/single_path.hpp"

#include <algorithm>

namespace railyard::selftest {
namespace {

SinglePath confine(const Config& config, const NodeStatus& status, const PathStatus& path, Pid pid,
                   NetTypes types) {
    const auto net = std::ranges::find_if(config.nets, [&](const NetConfig& each) {
        return Net::parse(each.name, types).value() == path.gateway.value_or(path.remote).net() &&
               (each.interfaces.empty() ||
                std::ranges::count(each.interfaces, path.interface, &InterfaceConfig::name) > 0);
    });
    if (net == config.nets.end())
        throw Failure{{Errc::system, "the config has no interface " + path.interface}};
    const auto place =
        std::ranges::find(net->interfaces, path.interface, &InterfaceConfig::name) - net->interfaces.begin();
    SinglePath single{path.interface, path.remote.to_string(types), std::nullopt, PeerId{path.remote, pid},
                      with_one_interface(config, *net, static_cast<std::size_t>(place))};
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
    Config quiet = config;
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
        for (const PathStatus& path : known.paths)
            paths.push_back(confine(config, status, path, name.pid, node.net_types()));
    }
    if (paths.empty())
        throw Failure{reply ? Error{Errc::no_route, "that peer is this node itself"} : reply.error()};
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

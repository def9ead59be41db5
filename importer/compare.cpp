#include "importer/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "conf/wording.hpp"
#include "importer/site.hpp"
#include "wire/nid.hpp"

namespace railyard::importer {
namespace {

bool is_on(const CheckedNode& node, Net net) {
    return std::ranges::count(node.resolved.nets, net, &conf::ResolvedNet::net) != 0;
}

bool reaches(const CheckedNode& node, Net net) {
    return is_on(node, net) || std::ranges::count(node.resolved.routes, net, &conf::Route::net) != 0;
}

bool share_a_net(const CheckedNode& a, const CheckedNode& b) {
    return std::ranges::any_of(a.resolved.nets,
                               [&](const conf::ResolvedNet& net) { return is_on(b, net.net); });
}

bool holds_all(const Address& peer, const Address& other) {
    return std::ranges::all_of(other.nids,
                               [&](const Nid& nid) { return std::ranges::count(peer.nids, nid) != 0; });
}

class Comparer {
public:
    explicit Comparer(std::span<const CheckedNode> nodes)
        : nodes_{nodes}, types_{nodes.front().resolved.net_types} {
        for (const CheckedNode& node : nodes) {
            for (const conf::ResolvedNet& net : node.resolved.nets)
                members_[net.net].push_back({&node, &net});
        }
    }

    [[nodiscard]] Comparison compare() && {
        std::map<Net, std::vector<Member>> on_any_host;
        for (const CheckedNode& node : nodes_) {
            for (const conf::ResolvedNet* net : node.all_nets())
                on_any_host[net->net].push_back({&node, net});
        }
        for (const auto& [net, members] : on_any_host) {
            check_credits(members);
            for (const char* port : {"accept_port", "service", "portals_pid"}) check_port(members, port);
        }
        for (const CheckedNode& node : nodes_) {
            // A file for many hosts does not say which nets go together.
            if (node.other_nets.empty()) check_gateways(node);
            check_routes(node);
            check_peers(node);
            check_own_nids(node);
        }
        return std::move(result_);
    }

private:
    struct Member {
        const CheckedNode* node;
        const conf::ResolvedNet* net;
    };

    /// TCP alone has no credits on the wire, so nothing to negotiate.
    void check_credits(std::span<const Member> members) {
        if (members.front().net->net.type == wire::tcp_type ||
            setting_of(*members.front().net, "peer_credits") == nullptr)
            return;
        const auto depth_of = [](const Member& member) {
            return setting_of(*member.net, "peer_credits")->number;
        };
        const Member& least = *std::ranges::min_element(members, {}, depth_of);
        for (const Member& member : members) {
            if (depth_of(member) == depth_of(least)) continue;
            std::string cause =
                fmt::format("on net {}, `peer_credits` {} will be negotiated down to {} with {}",
                            name_of(member.net->net), depth_of(member), depth_of(least), least.node->file);
            if (const conf::Setting* mark = setting_of(*member.net, "peer_credits_hiw")) {
                cause += fmt::format(", and `peer_credits_hiw` {} to {}", mark->number,
                                     depth_of(least) * mark->number / depth_of(member));
            }
            result_.warnings.push_back(
                conf::bad_config(place_of(member, "peer_credits"), cause, "give both ends the same value"));
        }
    }

    void check_port(std::span<const Member> members, std::string_view key) {
        const conf::Setting* first = setting_of(*members.front().net, key);
        for (const Member& member : members) {
            const conf::Setting* port = setting_of(*member.net, key);
            const bool is_used =
                member.node->config.pid == Pid::lustre || members.front().node->config.pid == Pid::lustre;
            if (first == nullptr || port->number == first->number || !is_used) continue;
            fault(place_of(member, key),
                  fmt::format("on net {}, `{}` is {} here and {} in {}", name_of(member.net->net), key,
                              port->number, first->number, members.front().node->file),
                  "give the whole net one value");
        }
    }

    /// One list of routes may serve a site, so only a net that the node is left without counts.
    void check_gateways(const CheckedNode& node) {
        std::set<Net> reported;
        for (const RouteConfig& written : node.config.routes) {
            const auto routes = conf::parse_routes(written, types_);
            if (!routes) continue;  // It has a host name.
            for (const conf::Route& route : *routes) {
                if (reaches(node, route.net) || !reported.insert(route.net).second) continue;
                fault(route.place,
                      fmt::format("gateway {} is on no net that this node shares, so it has no route to {}",
                                  route.gateway.nid.to_string(types_), name_of(route.net)),
                      "name the gateway by its NID on one of this node's nets");
            }
        }
    }

    void check_routes(const CheckedNode& node) {
        std::set<std::pair<Net, Net>> seen;
        for (const conf::Route& route : node.resolved.routes) {
            const Net near = route.gateway.nid.net();
            if (!seen.emplace(route.net, near).second) continue;
            check_router(node, route);
            for (const Member& far : members_[route.net]) {
                if (share_a_net(node, *far.node) || reaches(*far.node, near) ||
                    !no_way_back_.emplace(far.node, near).second)
                    continue;
                fault(route.place,
                      fmt::format("the route to {} has no way back: {} has no route to {}",
                                  name_of(route.net), far.node->file, name_of(near)),
                      fmt::format("add a [[route]] there, with net = \"{}\" and the router's NID on {}",
                                  name_of(near), name_of(route.net)));
            }
        }
    }

    /// A file does not give its node's addresses, so any node in the right place may be the gateway.
    void check_router(const CheckedNode& node, const conf::Route& route) {
        const Net near = route.gateway.nid.net();
        const CheckedNode* idle = nullptr;
        for (const Member& member : members_[near]) {
            if (member.node == &node || !reaches(*member.node, route.net)) continue;
            if (member.node->config.forwarding) return;
            if (is_on(*member.node, route.net)) idle = member.node;
        }
        const std::string gateway = route.gateway.nid.to_string(types_);
        if (idle != nullptr) {
            result_.warnings.push_back(
                conf::bad_config(route.place,
                                 fmt::format("only {} joins {} to {}, and it does not forward", idle->file,
                                             name_of(near), name_of(route.net)),
                                 fmt::format("if it is gateway {}, set `forwarding = true` there", gateway)));
        } else if (std::ranges::any_of(nodes_, [&](const CheckedNode& other) {
                       return other.config.forwarding && &other != &node;
                   })) {
            result_.warnings.push_back(conf::bad_config(
                route.place,
                fmt::format(
                    "gateway {} is none of these routers: none is on the shared net {} and reaches {}",
                    gateway, name_of(near), name_of(route.net)),
                "check its NID, or give its file too"));
        }
    }

    /// One file may know fewer of a peer's NIDs than another, or put them in another order.
    void check_peers(const CheckedNode& node) {
        for (std::size_t at = 0; at < node.resolved.peers.size(); ++at) {
            const Address& peer = node.resolved.peers[at];
            const std::string& place = node.config.peers[at].place;
            for (const Nid& nid : peer.nids) {
                const auto& [other, other_place] =
                    listed_.try_emplace({nid, peer.pid}, &peer, &place).first->second;
                if (other->nids.front() == peer.nids.front() || holds_all(*other, peer) ||
                    holds_all(peer, *other))
                    continue;
                fault(place,
                      fmt::format("NID {} is used twice: by peer {} here, and by peer {} at {}",
                                  nid.to_string(types_), peer.nids.front().to_string(types_),
                                  other->nids.front().to_string(types_), *other_place),
                      "give it to one peer only; if the two are one, list the same primary first");
                break;
            }
        }
    }

    /// The only addresses of its own that a file gives are those in tables such as [[bond]].
    void check_own_nids(const CheckedNode& node) {
        if (node.config.pid == Pid::automatic) return;
        for (const TableEntry& entry : node.config.entries) {
            const TunableConfig* written = find(entry.values, "address");
            const auto* address = written == nullptr ? nullptr : std::get_if<std::string>(&written->value);
            for (const conf::ResolvedNet& net : node.resolved.nets) {
                if (address == nullptr ||
                    std::ranges::count(net.interfaces, entry.name, &InterfaceConfig::name) == 0)
                    continue;
                const std::string nid = address->substr(0, address->find('/')) + "@" + name_of(net.net);
                const auto [first, is_new] = owned_.try_emplace({nid, node.config.pid}, written->place);
                if (!is_new)
                    fault(written->place,
                          fmt::format("NID {} is used twice: here and at {}", nid, first->second),
                          "give each node its own address");
            }
        }
    }

    static std::string place_of(const Member& member, std::string_view key) {
        const auto& written = setting_of(*member.net, key)->written;
        return written ? written->place : member.node->file;
    }

    [[nodiscard]] std::string name_of(Net net) const { return net.to_string(types_); }

    void fault(std::string place, std::string cause, std::string cure) {
        result_.faults.push_back(conf::bad_config(std::move(place), std::move(cause), std::move(cure)));
    }

    std::span<const CheckedNode> nodes_;
    NetTypes types_;
    std::map<Net, std::vector<Member>> members_;
    std::set<std::pair<const CheckedNode*, Net>> no_way_back_;
    std::map<std::pair<Nid, Pid>, std::pair<const Address*, const std::string*>> listed_;
    std::map<std::pair<std::string, Pid>, std::string> owned_;
    Comparison result_;
};

}  // namespace

Comparison compare(std::span<const CheckedNode> nodes) {
    return nodes.size() < 2 ? Comparison{} : Comparer{nodes}.compare();
}

}  // namespace railyard::importer

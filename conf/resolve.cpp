#include "conf/resolve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "conf/lnet_names.hpp"
#include "conf/plugin_tables.hpp"
#include "conf/ranges.hpp"
#include "conf/tunables.hpp"
#include "conf/udsp.hpp"
#include "conf/wording.hpp"
#include "wire/nid.hpp"

namespace railyard::conf {
namespace {

using Drivers = std::span<const ry_lnd* const>;

std::span<const ry_net_type> types_of(const ry_lnd* driver) {
    return {driver->net_types, driver->net_type_count};
}

bool is_interface_name(std::string_view name) {
    return !name.empty() && name.size() <= max_interface_name && std::ranges::none_of(name, [](char letter) {
        return static_cast<unsigned char>(letter) <= ' ' || letter == ',' || letter == '/';
    });
}

/// Its functions throw Failure at the first fault.
class Resolver {
public:
    Resolver(const Config& config, Drivers drivers, const NameLookup& lookup)
        : config_{config}, drivers_{drivers}, lookup_{lookup} {
        resolved_.net_types = net_types_of(drivers);
    }

    [[nodiscard]] Resolved resolve(OwnAddresses own) && {
        if (config_.transaction_timeout <= Duration::zero()) {
            fail({}, "`transaction_timeout` is not above zero", "give operations time to finish");
        }
        if (config_.spin < Duration::zero()) fail({}, "`spin` is below zero", "use 0 to sleep at once");
        if (!(config_.rate_cap >= Rate{}) || !(config_.urgent_rate_cap >= Rate{}))
            fail({}, "a rate cap is below zero", "use 0 for no cap");
        for (const NetConfig& net : nets_on_host(config_.nets, own).value()) add_net(net);
        for (ResolvedNet& net : resolved_.nets) {
            net.settings = resolve_tunables(*net.driver, tunables_[index_of(net)]).value();
        }
        resolve_entries(config_.entries, drivers_, resolved_).value();
        for (const PeerConfig& peer : config_.peers) add_peer(peer);
        for (const RouteConfig& route : config_.routes) add_routes(route);
        for (const UdspConfig& rule : config_.udsp) add_udsp(rule);
        add_fallback_rules();
        check_some_net_works();
        if (config_.allow_peers) add_allow_list(*config_.allow_peers);
        check_router();
        warn_of_unreachable_peers();
        return std::move(resolved_);
    }

private:
    void add_net(const NetConfig& written) {
        const Net id = parse_net(written);
        if (id.type == wire::loopback_type) {
            if (written.interfaces.empty() && written.tunables.empty()) return;
            fail(written.place, "net lo takes no interfaces or tunables",
                 "remove it, since every node has it; TCP on the loopback device is tcp(lo)");
        }
        auto net = std::ranges::find(resolved_.nets, id, &ResolvedNet::net);
        if (net == resolved_.nets.end()) {
            net = resolved_.nets.insert(
                net, {id, driver_for(id, written), {{"", written.place, written.cpts}}, {}});
            tunables_.emplace_back();
        } else if (!config_.multi_rail) {
            fail(written.place, "Duplicate network specified: " + name_of(id),
                 "name each net once, or set `multi_rail = true`");
        }
        net->fallback = net->fallback || written.fallback;
        net->health_only = net->health_only || written.health_only;
        for (InterfaceConfig interface : written.interfaces) {
            if (interface.cpts.empty()) interface.cpts = written.cpts;
            add_interface(*net, interface);
        }
        if (!config_.multi_rail && net->interfaces.size() > 1) keep_first_interface(*net);
        check_interface_count(written.place);
        std::ranges::copy(written.tunables, std::back_inserter(tunables_[index_of(*net)]));
    }

    [[nodiscard]] Net parse_net(const NetConfig& written) const {
        const auto net = Net::parse(written.name, resolved_.net_types);
        if (net) return *net;
        const std::string type{type_of_net(written.name)};
        std::vector<std::string> names;
        for (const NetTypes types : {NetTypes{resolved_.net_types}, wire::assigned_net_types()}) {
            for (const NetType& known : types) names.push_back(known.name);
        }
        if (std::ranges::count(names, type) != 0) fail(written.place, net.error().cause, net.error().cure);
        const auto meant = nearest(type, names);
        fail(written.place, fmt::format("net {} has an unknown net type", quote(written.name)),
             meant ? fmt::format("did you mean {}?", quote(*meant + written.name.substr(type.size())))
                   : net.error().cure + ", or install the plugin that adds it");
    }

    [[nodiscard]] const ry_lnd* driver_for(Net net, const NetConfig& written) const {
        for (const ry_lnd* driver : drivers_) {
            if (std::ranges::count(types_of(driver), net.type, &ry_net_type::type) != 0) return driver;
        }
        fail(written.place,
             fmt::format("net {} has no driver: no plugin that loaded serves {}", name_of(net),
                         name_of({net.type})),
             "`railyard plugin list` shows what was found; add the plugin's folder to RAILYARD_PLUGIN_PATH");
    }

    void add_interface(ResolvedNet& net, const InterfaceConfig& interface) const {
        check_interface(interface, net.interfaces, name_of(net.net)).value();
        if (net.interfaces.front().name.empty()) net.interfaces.clear();
        net.interfaces.push_back(interface);
        check_interface_count(interface.place);
    }

    void check_interface_count(const std::string& place) const {
        std::size_t count = 0;
        for (const ResolvedNet& net : resolved_.nets) count += net.interfaces.size();
        if (count <= max_interfaces) return;
        fail(place, fmt::format("the node has more than the limit of {} interfaces", max_interfaces),
             "share them among several nodes");
    }

    void keep_first_interface(ResolvedNet& net) {
        resolved_.warnings.push_back(
            bad_config(net.interfaces[1].place,
                       fmt::format("with `multi_rail = false`, net {} uses only its first interface, {}",
                                   name_of(net.net), quote(net.interfaces.front().name)),
                       "set `multi_rail = true` to use them all"));
        net.interfaces.resize(1);
    }

    void add_peer(const PeerConfig& peer) {
        std::vector<std::string> nids;
        for (const std::string& text : peer.nids) {
            std::ranges::move(placed(names().spell_nid(text), peer.place), std::back_inserter(nids));
        }
        if (nids.empty()) fail(peer.place, "this peer has no `nids`", "list them, the primary first");
        if (nids.size() > max_peer_nids) {
            fail(peer.place, fmt::format("this peer has more than the limit of {} NIDs", max_peer_nids),
                 "give each peer a [[peer]] of its own");
        }
        if (peer.pid == Pid::automatic) fail(peer.place, "this peer has PID 0", "use the PID that it prints");
        Address address{peer.pid};
        for (const std::string& text : nids) {
            const Nid nid = parse_nid(text, peer);
            const auto [owner, is_new] = owners_.try_emplace(wire::to_abi(nid, peer.pid), &peer);
            if (is_new) {
                address.nids.push_back(nid);
            } else if (const PeerConfig* other = owner->second; other != &peer) {
                fail(peer.place,
                     fmt::format("duplicate NID {}: it also belongs to {}", quote(text),
                                 other->place.empty() ? "another peer" : "the peer at " + other->place),
                     "list it in one peer only, or join the two");
            }
        }
        resolved_.peers.push_back(std::move(address));
    }

    [[nodiscard]] Nid parse_nid(const std::string& text, const PeerConfig& peer) const {
        const auto nid = Nid::parse(text, resolved_.net_types);
        if (!nid && (!is_quotable(text) || Address::parse(text, resolved_.net_types))) {
            fail(peer.place, quote(text) + " is not a NID",
                 "write each ADDRESS@NET as its own string, with no blanks; a PID goes in `pid`");
        }
        if (!nid) fail(peer.place, nid.error().cause, nid.error().cure);
        if (*nid == Nid::loopback()) fail(peer.place, "0@lo is this node, not a peer", "remove it");
        return *nid;
    }

    /// As in LNet, a route that only other hosts can use is no fault, so that one list serves a site.
    void add_routes(RouteConfig written) {
        written.gateway = placed(names().spell_list(written.gateway), written.place);
        std::string unused;
        for (Route& route : parse_routes(written, resolved_.net_types).value()) {
            if (is_local(route.net)) {
                unused = fmt::format("the route to {} is not used, since this node is on that net",
                                     name_of(route.net));
            } else if (const Nid& gateway = route.gateway.nid; !is_local(gateway.net())) {
                unused = fmt::format("the route through {} is not used, since this node is not on its net",
                                     gateway.to_string(resolved_.net_types));
            } else if (routed_.emplace(route.net, route.gateway).second) {
                resolved_.routes.push_back(std::move(route));
            }
        }
        if (!unused.empty()) {
            resolved_.warnings.push_back(
                bad_config(written.place, unused, "remove it, unless other nodes share this file"));
        }
        if (resolved_.routes.size() > max_routes) {
            fail(written.place, fmt::format("the node has more than the limit of {} routes", max_routes),
                 "give each node only the gateways that it needs");
        }
    }

    void add_udsp(UdspConfig written) {
        for (std::string* selector : {&written.src, &written.dst, &written.rte}) {
            if (selector->find('@') == std::string::npos) continue;  // Nets.
            *selector = placed(names().spell_list(*selector), written.place);
        }
        wire::UdspRule rule = parse_rule(written, resolved_.net_types).value();
        const auto is_named = [&](const ResolvedNet& net) { return rule.src->touches(net.net); };
        if (rule.src && std::ranges::none_of(resolved_.nets, is_named)) {
            resolved_.warnings.push_back(
                bad_config(written.place,
                           fmt::format("this rule has no effect: `src` = {} is on none of this node's nets",
                                       quote(written.src)),
                           "remove it, unless other nodes share this file"));
        }
        if (const auto added = add_rule(resolved_.udsp, std::move(rule)); !added) {
            fail(written.place, added.error().cause, added.error().cure);
        }
    }

    void check_some_net_works() const {
        if (resolved_.nets.empty() || !std::ranges::all_of(resolved_.nets, &ResolvedNet::health_only)) return;
        fail(resolved_.nets.front().interfaces.front().place, "every net is `health_only`",
             "add a net that carries operations, or remove `health_only`");
    }

    void add_allow_list(const AllowList& written) {
        if (written.ranges.size() > max_allowed_ranges) {
            fail(written.place,
                 fmt::format("`allow_peers` has more than the limit of {} entries", max_allowed_ranges),
                 "join them with ranges, such as 198.18.[0-3].*@tcp");
        }
        auto& ranges = resolved_.allowed_peers.emplace();
        for (std::string text : written.ranges) {
            if (text.find('@') != std::string::npos) text = placed(names().spell_list(text), written.place);
            ranges.push_back(parse_range("allow_peers", text, written.place, resolved_.net_types).value());
        }
        const auto shut_out = std::ranges::find_if(resolved_.routes, [&](const Route& route) {
            return std::ranges::none_of(ranges,
                                        [&](const auto& each) { return each.contains(route.gateway.nid); });
        });
        if (shut_out == resolved_.routes.end()) return;
        resolved_.warnings.push_back(
            bad_config(written.place,
                       fmt::format("the gateway {} is not in `allow_peers`, so its routes carry nothing",
                                   shut_out->gateway.nid.to_string(resolved_.net_types)),
                       "add it there"));
    }

    void add_fallback_rules() {
        for (const ResolvedNet& net : resolved_.nets) {
            if (!net.fallback) continue;
            resolved_.udsp.insert(
                resolved_.udsp.begin(),
                {.src = wire::NidRange::parse(name_of(net.net), resolved_.net_types).value(),
                 .priority = wire::Priority::last_resort});
        }
    }

    void check_router() {
        if (std::min(config_.alive_router_check_interval, config_.router_ping_timeout) <= Duration::zero()) {
            fail({}, "`alive_router_check_interval` or `router_ping_timeout` is not above zero",
                 "give gateways time to answer");
        }
        if (!config_.forwarding) return;
        if (std::min({config_.tiny_router_buffers, config_.small_router_buffers,
                      config_.large_router_buffers}) == 0) {
            fail({}, "a pool of router buffers is empty", "give each of the three at least one buffer");
        }
        if (config_.dial_only) {
            fail({}, "a router must listen, but `dial_only` is true",
                 "set `dial_only` or `forwarding` to false");
        }
        if (resolved_.nets.size() < 2 && resolved_.routes.empty()) {
            resolved_.warnings.push_back(bad_config(
                {}, "`forwarding` is true, but the node has no second net to forward to", "add a [[net]]"));
        }
    }

    [[nodiscard]] bool is_local(Net net) const {
        return std::ranges::count(resolved_.nets, net, &ResolvedNet::net) != 0;
    }

    [[nodiscard]] bool is_in_reach(Net net) const {
        const auto route = routed_.lower_bound({net, PeerId{}});
        return is_local(net) || (route != routed_.end() && route->first == net);
    }

    /// One warning for all, since a site may list thousands.
    void warn_of_unreachable_peers() {
        const auto is_unreachable = [this](const Address& peer) {
            return std::ranges::none_of(peer.nids, [this](const Nid& nid) { return is_in_reach(nid.net()); });
        };
        const auto first = std::ranges::find_if(resolved_.peers, is_unreachable);
        if (first == resolved_.peers.end()) return;
        const auto others = std::count_if(first + 1, resolved_.peers.end(), is_unreachable);
        resolved_.warnings.push_back(bad_config(
            config_.peers[static_cast<std::size_t>(first - resolved_.peers.begin())].place,
            fmt::format("peer {} is on none of this node's nets{}", first->to_string(resolved_.net_types),
                        others == 0 ? "" : fmt::format(", like {} more", others)),
            "add a [[net]] that it is on, or a [[route]] to one"));
    }

    [[nodiscard]] std::size_t index_of(const ResolvedNet& net) const {
        return static_cast<std::size_t>(&net - resolved_.nets.data());
    }

    [[nodiscard]] std::string name_of(Net net) const { return net.to_string(resolved_.net_types); }

    [[nodiscard]] HostNames names() const { return {resolved_.net_types, lookup_}; }

    template <typename T>
    static T placed(Result<T> result, const std::string& place) {
        if (!result) fail(place, result.error().cause, result.error().cure);
        return *std::move(result);
    }

    [[noreturn]] static void fail(std::string place, std::string cause, std::string cure) {
        throw Failure{bad_config(std::move(place), std::move(cause), std::move(cure))};
    }

    const Config& config_;
    Drivers drivers_;
    const NameLookup& lookup_;
    Resolved resolved_;
    std::vector<std::vector<TunableConfig>> tunables_;  ///< For each net, from every entry that names it.
    std::unordered_map<ry_process, const PeerConfig*, wire::ProcessHash, wire::ProcessEqual> owners_;
    std::set<std::pair<Net, PeerId>> routed_;
};

}  // namespace

Result<void> check_interface(const InterfaceConfig& interface, std::span<const InterfaceConfig> earlier,
                             std::string_view net) {
    if (!is_interface_name(interface.name)) {
        return bad_config(
            interface.place, fmt::format("{} cannot be the name of an interface", quote(interface.name)),
            fmt::format("give each its own string of 1 to {} bytes, with no blank, comma or slash",
                        max_interface_name));
    }
    if (auto plain = check_typography(interface.name, "this interface's name", interface.place); !plain)
        return plain;
    if (std::ranges::count(earlier, interface.name, &InterfaceConfig::name) == 0) return {};
    return bad_config(interface.place,
                      fmt::format("duplicate interface {} on net {}", quote(interface.name), net),
                      "list it once");
}

std::vector<NetType> net_types_of(Drivers drivers) {
    std::vector<NetType> types;
    for (const ry_lnd* driver : drivers) {
        for (const ry_net_type& type : types_of(driver))
            types.push_back({type.name, type.type, type.address_form == RY_ADDRESS_IP});
    }
    return types;
}

Result<Resolved> resolve(const Config& config, Drivers drivers, const NameLookup& lookup, OwnAddresses own) {
    try {
        return Resolver{config, drivers, lookup}.resolve(own);
    } catch (const Failure& failure) {
        return failure.error();
    }
}

MissingInterface explain_missing(const Resolved& config, const ResolvedNet& net,
                                 const InterfaceConfig& interface,
                                 std::span<const std::string> host_interfaces) {
    std::vector<std::string> unused{host_interfaces.begin(), host_interfaces.end()};
    for (const ResolvedNet& any : config.nets) {
        for (const InterfaceConfig& used : any.interfaces) std::erase(unused, used.name);
    }
    const auto meant = nearest(interface.name, unused);
    const std::string name = net.net.to_string(config.net_types);
    const std::string cause =
        interface.name.empty() ? fmt::format("net {} names no interface, and this host has none for it", name)
                               : fmt::format("net {} lists interface {}, which this host does not have", name,
                                             quote(interface.name));
    std::string cure =
        meant ? fmt::format("did you mean '{}'?", *meant)
              : fmt::format("this host has {}.", host_interfaces.empty() ? "none" : join(host_interfaces));
    cure += " If it appears later, set `wait_for_interfaces = true`";
    return {bad_config(interface.place, cause, cure), meant.has_value()};
}

}  // namespace railyard::conf

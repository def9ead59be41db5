#include "importer/gatherer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "conf/resolve.hpp"
#include "conf/udsp.hpp"
#include "conf/wording.hpp"

namespace railyard::importer {
namespace {

[[noreturn]] void refuse_name(std::string_view text, std::string_view kind, const Error& error,
                              const std::string& place) {
    refuse(
        place,
        conf::is_quotable(text) ? error.cause : fmt::format("{} is an unknown {}", conf::quote(text), kind),
        error.cure);
}

void check_count(std::size_t count, std::size_t most, std::string_view things, const std::string& place) {
    if (count <= most) return;
    refuse(place, fmt::format("there are more than the limit of {} {}", most, things),
           "give each node only those that it needs");
}

[[noreturn]] void refuse_duplicate(const InterfaceConfig& interface, const std::string& net) {
    refuse(interface.place, fmt::format("duplicate interface {} on net {}", conf::quote(interface.name), net),
           "list it once");
}

/// LNet reads 198.018.000.002 as decimal, where the C library refuses it.
std::string without_leading_zeros(std::string_view text) {
    const auto is_digit = [](char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; };
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool starts_part = plain.empty() || plain.back() == '.';
        if (!starts_part || text[at] != '0' || at + 1 == text.size() || !is_digit(text[at + 1]))
            plain += text[at];
    }
    return plain;
}

std::optional<std::uint8_t> to_hops(std::string_view text, const std::string& place) {
    const auto hops = to_integer(text);
    if (text.empty() || hops == -1) return std::nullopt;
    if (!hops || *hops < 1 || *hops > 255) {
        refuse(place, fmt::format("the hop count {} is out of range", conf::quote(text)),
               "use 1 to 255 hops, or leave it out");
    }
    return static_cast<std::uint8_t>(*hops);
}

}  // namespace

std::uint32_t to_priority(std::string_view text, const std::string& place) {
    const auto priority = to_integer(text);
    if (text.empty() || priority == -1) return 0;
    if (!priority || *priority < 0 || *priority >= UINT32_MAX) {
        refuse(place, fmt::format("the priority {} is out of range", conf::quote(text)),
               fmt::format("use 0 to {}", UINT32_MAX - 1));
    }
    return static_cast<std::uint32_t>(*priority);
}

std::string Gatherer::net_name(std::string_view text, const std::string& place) const {
    const auto net = Net::parse(text, types_);
    if (!net) refuse_name(text, "net", net.error(), place);
    return net->to_string(types_);
}

std::string Gatherer::nid_name(std::string_view text, const std::string& place) {
    const auto nid = Nid::parse(text, types_);
    if (nid) return nid->to_string(types_);
    if (const auto padded = Nid::parse(without_leading_zeros(text), types_)) return padded->to_string(types_);

    const std::size_t at = text.find('@');
    // With no way to look it up, exactly a host's name is an error.
    if (at == std::string_view::npos || conf::HostNames{types_, {}}.spell_nid(text))
        refuse_name(text, "kind of NID", nid.error(), place);
    notes().add({place, "host names in NIDs stay as they are; a node looks them up when it starts"});
    return fmt::format("{}@{}", text.substr(0, at), net_name(text.substr(at + 1), place));
}

bool Gatherer::normalise(NetConfig& net) const {
    net.name = net_name(net.name, net.place);
    check_count(net.interfaces.size(), max_items, "interfaces", net.place);
    for (InterfaceConfig& interface : net.interfaces) {
        if (interface.cpts.empty()) interface.cpts = net.cpts;
    }
    if (!net.interfaces.empty()) net.cpts.clear();
    return net.name != "lo";
}

void Gatherer::add_net(NetConfig net) {
    if (!normalise(net)) return;
    auto known = std::ranges::find(site_.nets, net.name, &NetConfig::name);
    if (known == site_.nets.end()) known = site_.nets.insert(known, {.name = net.name, .place = net.place});
    check_count(site_.nets.size(), max_items, "nets", net.place);
    if (!net.cpts.empty()) known->cpts = net.cpts;
    for (InterfaceConfig& interface : net.interfaces) {
        if (!in_this_file_.emplace(net.name, interface.name).second) refuse_duplicate(interface, net.name);
        check_count(in_this_file_.size(), max_items, "interfaces", interface.place);
        const auto same = std::ranges::find(known->interfaces, interface.name, &InterfaceConfig::name);
        if (same == known->interfaces.end()) {
            known->interfaces.push_back(std::move(interface));
        } else if (!interface.cpts.empty()) {
            same->cpts = interface.cpts;
        }
    }
    if (!known->interfaces.empty()) known->cpts.clear();
    for (TunableConfig& tunable : net.tunables) set(known->tunables, std::move(tunable), notes());
}

void Gatherer::add_ip2nets_rule(NetConfig rule) {
    if (!normalise(rule)) return;
    std::set<std::string_view> names;
    for (const InterfaceConfig& interface : rule.interfaces) {
        if (!names.insert(interface.name).second) refuse_duplicate(interface, rule.name);
    }
    if (!rule.ip_ranges) rule.ip_ranges.emplace();
    ranges_listed_ += rule.ip_ranges->size();
    check_count(ranges_listed_, max_ip_ranges, "address ranges", rule.place);
    for (const std::string& range : *rule.ip_ranges)
        static_cast<void>(conf::parse_ip_range(range, rule.place).value());
    for (TunableConfig& tunable : std::exchange(rule.tunables, {}))
        set(rule.tunables, std::move(tunable), notes());
    check_count(site_.ip2nets.size() + 1, max_items, "ip2nets rules", rule.place);
    site_.ip2nets.push_back(std::move(rule));
}

void Gatherer::add_routes(const RouteRule& rule) {
    const auto listed = [&](std::span<const std::string> ranges) {
        std::vector<std::string> all;
        for (const std::string& range : ranges) {
            std::ranges::move(expand(range, rule.steps, conf::max_routes, "routes", rule.place),
                              std::back_inserter(all));
            check_count(all.size(), conf::max_routes, "routes", rule.place);
        }
        return all;
    };
    const std::vector<std::string> nets = listed(rule.nets);
    const std::vector<std::string> gateways = listed(rule.gateways);
    routes_listed_ += nets.size() * gateways.size();
    check_count(routes_listed_, conf::max_routes, "routes, once their ranges are listed", rule.place);
    const auto hops = to_hops(rule.hops, rule.place);
    const std::uint32_t priority = to_priority(rule.priority, rule.place);
    for (const std::string& net : nets) {
        const std::string name = net_name(net, rule.place);
        for (const std::string& gateway : gateways) {
            add_route({name, nid_name(gateway, rule.place), hops, priority, Pid::lustre, rule.place},
                      gateway);
        }
    }
}

void Gatherer::add_route(RouteConfig route, std::string_view gateway_as_written) {
    const std::string_view near_net = std::string_view{route.gateway}.substr(route.gateway.find('@') + 1);
    if (route.net == "lo" || near_net == "lo") {
        refuse(route.place, "no route leads to net lo, and no gateway is on it", "remove this route");
    }
    if (near_net == route.net) {
        refuse(route.place,
               fmt::format("gateway {} is on net {}, which it should lead to",
                           conf::quote(gateway_as_written), route.net),
               "name the gateway by its NID on one of this node's nets");
    }
    if (routed_.insert(route.net + " " + route.gateway).second) {
        site_.routes.push_back(std::move(route));
    } else {
        notes().add(
            {route.place, fmt::format("the route to {} through {} is there already, and the first stays",
                                      route.net, route.gateway)});
    }
}

void Gatherer::add_peer(std::span<const std::string> nids, std::optional<bool> multi_rail,
                        const std::string& place) {
    std::optional<std::size_t> index;
    for (const std::string& range : nids) {
        for (const std::string& text :
             expand(range, Steps::loose, conf::max_peer_nids, "NIDs of a peer", place)) {
            check_count(++nids_listed_, 2 * max_nids, "NIDs, with their repeats", place);
            std::string nid = nid_name(text, place);
            if (nid == "0@lo" && !index) return;
            if (nid != "0@lo") index = add_nid(index, std::move(nid), text, place);
        }
    }
    if (index && multi_rail) site_.peers[*index].multi_rail = *multi_rail;
}

std::size_t Gatherer::add_nid(std::optional<std::size_t> peer, std::string nid, std::string_view as_written,
                              const std::string& place) {
    const auto [entry, is_new] = peer_of_.try_emplace(nid, peer.value_or(site_.peers.size()));
    if (!peer && is_new) site_.peers.push_back({.nids = {}, .place = place});
    PeerConfig& owner = site_.peers[entry->second];
    if (is_new) {
        owner.nids.push_back(std::move(nid));
    } else if (peer ? entry->second != *peer : owner.nids.front() != nid) {
        refuse(place,
               fmt::format("duplicate NID {}: it also belongs to peer {} at {}", conf::quote(as_written),
                           owner.nids.front(), owner.place),
               "list it in one peer only, or join the two");
    }
    check_count(owner.nids.size(), conf::max_peer_nids, "NIDs in a peer", place);
    check_count(peer_of_.size(), max_nids, "NIDs", place);
    return entry->second;
}

void Gatherer::add_udsp(UdspConfig rule, std::optional<std::int64_t> index) {
    static_cast<void>(conf::parse_rule(rule, types_).value());
    check_count(udsp_.size() + 1, conf::max_udsp_rules, "UDSP rules", rule.place);
    udsp_.emplace(index && *index >= 0 ? *index : INT64_MAX, std::move(rule));
}

void Gatherer::set_global(TunableConfig setting) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 3> renamed{
        {{"interfaces_max", "max_interfaces"},
         {"max_intf", "max_interfaces"},
         {"router_sensitivity_percentage", "router_sensitivity"}}};
    if (setting.name.starts_with("lnet_")) setting.name.erase(0, 5);
    for (const auto& [old_name, name] : renamed) {
        if (setting.name == old_name) setting.name = name;
    }
    const auto* text = std::get_if<std::string>(&setting.value);
    if (setting.name == "peer_discovery_disabled") {
        if (text != nullptr)
            refuse(setting.place, "`lnet_peer_discovery_disabled` is " + conf::quote(*text), "use 0 or 1");
        setting = {"discovery", std::int64_t{setting.value == conf::Scalar{std::int64_t{0}} ? 1 : 0},
                   setting.place};
    } else if (setting.name == "forwarding") {
        if (text != nullptr && text->empty()) return;
        if (text == nullptr || (*text != "enabled" && *text != "disabled")) {
            refuse(setting.place,
                   "`forwarding` is " + conf::quote(text != nullptr ? *text : conf::to_toml(setting.value)),
                   "use enabled or disabled; the kernel takes nothing else");
        }
        setting = {"routing", std::int64_t{*text == "enabled" ? 1 : 0}, setting.place};
    }
    set(site_.globals, std::move(setting), notes());
}

void Gatherer::set_module_option(const std::string& module, TunableConfig option) {
    auto known = std::ranges::find(site_.modules, module, &Module::name);
    if (known == site_.modules.end()) known = site_.modules.insert(known, {module});
    set(known->options, std::move(option), notes());
}

void Gatherer::add_bond(Bond bond) {
    const auto known = std::ranges::find(site_.bonds, bond.name, &Bond::name);
    if (known == site_.bonds.end()) {
        site_.bonds.push_back(std::move(bond));
        return;
    }
    notes().add({known->place, fmt::format("bond {} is replaced at {}", conf::quote(bond.name), bond.place)});
    *known = std::move(bond);
}

Site Gatherer::finish() && {
    for (auto& [index, rule] : udsp_) site_.udsp.push_back(std::move(rule));
    return std::move(site_);
}

}  // namespace railyard::importer

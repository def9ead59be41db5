#include "conf/ip_ranges.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/lnet_names.hpp"
#include "conf/wording.hpp"
#include "wire/nid.hpp"

namespace railyard::conf {
namespace {

/// With no ranges, all that have an address.
std::vector<std::string> interfaces_in(std::span<const std::string> texts, const std::string& place,
                                       OwnAddresses own) {
    std::vector<wire::NidRange> ranges;
    for (const std::string& text : texts) ranges.push_back(parse_ip_range(text, place).value());
    std::vector<std::string> names;
    for (const auto& [interface, address] : own) {
        const auto nid = Nid::parse(address);
        // Every host has 127.0.0.1, so as in LNet it matches nothing.
        if (!nid || interface == "lo" || std::ranges::count(names, interface) != 0) continue;
        const auto has_it = [&](const wire::NidRange& range) { return range.contains(*nid); };
        if (ranges.empty() || std::ranges::any_of(ranges, has_it)) names.push_back(interface);
    }
    return names;
}

/// Rules overlap freely, as when the last is for `*.*.*.*`. False if this one adds nothing to those before.
bool trim_overlap(NetConfig& rule, std::span<const NetConfig> earlier) {
    for (const NetConfig& other : earlier) {
        if (!is_same_net(rule.name, other.name)) continue;
        std::erase_if(rule.interfaces, [&](const InterfaceConfig& interface) {
            return std::ranges::count(other.interfaces, interface.name, &InterfaceConfig::name) != 0;
        });
        if (rule.interfaces.empty()) return false;
    }
    return true;
}

/// As the lnet module does.
bool match_host(NetConfig& rule, std::span<const std::string> ranges, std::span<const NetConfig> earlier,
                OwnAddresses own) {
    if (ranges.empty()) return true;
    const std::vector<std::string> in_range = interfaces_in(ranges, rule.place, own);
    if (in_range.empty() || !trim_overlap(rule, earlier)) return false;
    if (rule.interfaces.empty()) rule.interfaces.push_back({in_range.front(), rule.place});
    return true;
}

/// As lnetctl does, for which only the first rule of a net that matches counts.
bool match_interfaces(NetConfig& rule, std::span<const std::string> ranges,
                      std::span<const NetConfig> earlier, OwnAddresses own) {
    const auto has_net = [&](const NetConfig& other) {
        return other.ip_ranges && is_same_net(rule.name, other.name);
    };
    if (std::ranges::any_of(earlier, has_net)) return false;
    const auto net = Net::parse(rule.name);
    const bool has_ip_addresses = net && wire::find_net_type(*net, {})->has_ip_addresses;
    if (ranges.empty() && (rule.interfaces.empty() || !has_ip_addresses)) return true;
    const std::vector<std::string> in_range = interfaces_in(ranges, rule.place, own);
    if (rule.interfaces.empty()) {
        for (const std::string& name : in_range) rule.interfaces.push_back({name, rule.place});
    }
    return !in_range.empty() && std::ranges::all_of(rule.interfaces, [&](const InterfaceConfig& interface) {
        return std::ranges::count(in_range, interface.name) != 0;
    });
}

}  // namespace

Result<wire::NidRange> parse_ip_range(const std::string& text, const std::string& place) {
    auto range = wire::NidRange::parse(text + "@tcp");
    if (range) return range;
    return bad_config(place,
                      fmt::format("the address range {} is not valid{}", quote(text),
                                  is_quotable(text) ? ": " + range.error().cause : ""),
                      "write four parts, each a number, * or a list, as in 198.18.[0-3,8].*");
}

Result<std::vector<NetConfig>> nets_on_host(std::span<const NetConfig> nets, OwnAddresses own) try {
    std::vector<NetConfig> chosen;
    for (NetConfig net : nets) {
        if (!net.enabled) continue;
        const auto matches = net.match_interfaces ? match_interfaces : match_host;
        if (net.ip_ranges && !matches(net, *net.ip_ranges, chosen, own)) continue;
        chosen.push_back(std::move(net));
    }
    return chosen;
} catch (const Failure& failure) {
    return failure.error();
}

}  // namespace railyard::conf

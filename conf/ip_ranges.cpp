#include "conf/ip_ranges.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/wording.hpp"

namespace railyard::conf {
namespace {

const std::string* matching_interface(std::span<const std::string> texts, const std::string& place,
                                      OwnAddresses own) {
    std::vector<wire::NidRange> ranges;
    for (const std::string& text : texts) ranges.push_back(parse_ip_range(text, place).value());
    for (const auto& [interface, address] : own) {
        const auto nid = Nid::parse(address);
        const auto has_it = [&](const wire::NidRange& range) { return range.contains(*nid); };
        // Every host has 127.0.0.1, so as in LNet it matches nothing.
        if (nid && interface != "lo" && std::ranges::any_of(ranges, has_it)) return &interface;
    }
    return nullptr;
}

bool is_same_net(const NetConfig& a, const NetConfig& b) {
    const auto left = Net::parse(a.name);
    const auto right = Net::parse(b.name);
    return left && right ? *left == *right : a.name == b.name;
}

/// Rules overlap freely, as when the last is for `*.*.*.*`. False if this one adds nothing to those before.
bool trim_overlap(NetConfig& rule, std::span<const NetConfig> earlier) {
    for (const NetConfig& other : earlier) {
        if (!is_same_net(rule, other)) continue;
        std::erase_if(rule.interfaces, [&](const InterfaceConfig& interface) {
            return std::ranges::count(other.interfaces, interface.name, &InterfaceConfig::name) != 0;
        });
        if (rule.interfaces.empty()) return false;
    }
    return true;
}

}  // namespace

Result<wire::NidRange> parse_ip_range(const std::string& text, const std::string& place) {
    auto range = wire::NidRange::parse(text + "@tcp");
    if (range) return range;
    const bool is_plain = quote(text) == fmt::format("'{}'", text);  // The parser's message repeats it.
    return bad_config(place,
                      fmt::format("the address range {} is not valid{}", quote(text),
                                  is_plain ? ": " + range.error().cause : ""),
                      "write four parts, each a number, * or a list, as in 198.18.[0-3,8].*");
}

Result<std::vector<NetConfig>> nets_on_host(std::span<const NetConfig> nets, OwnAddresses own) try {
    std::vector<NetConfig> chosen;
    for (NetConfig net : nets) {
        if (!net.enabled) continue;
        if (net.ip_ranges && !net.ip_ranges->empty()) {
            const std::string* interface = matching_interface(*net.ip_ranges, net.place, own);
            if (interface == nullptr || !trim_overlap(net, chosen)) continue;
            if (net.interfaces.empty()) net.interfaces.push_back({*interface, net.place});
        }
        chosen.push_back(std::move(net));
    }
    return chosen;
} catch (const Failure& failure) {
    return failure.error();
}

}  // namespace railyard::conf

#include "importer/lnet_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/wording.hpp"

namespace railyard::importer {
namespace {

/// `;` ends a rule, and `#` hides all up to the next `;`. So a comment can hide a whole rule.
std::vector<std::string_view> rules_in(std::string_view text, const std::string& place, Notes& notes) {
    std::vector<std::string_view> rules;
    while (!text.empty()) {
        const std::string_view whole = text.substr(0, text.find_first_of(";\r\n"));
        text.remove_prefix(std::min(whole.size() + 1, text.size()));
        const std::string_view rule = trimmed(whole.substr(0, whole.find('#')));
        if (!rule.empty()) {
            rules.push_back(rule);
        } else if (whole.find_first_of("@*[(") != std::string_view::npos) {
            notes.add({place, fmt::format("all of {} is a comment, as it is for the kernel",
                                          conf::quote(trimmed(whole)))});
        }
    }
    return rules;
}

/// An IPv6 address has colons of its own.
std::size_t priority_mark_in(std::string_view gateway) {
    const std::size_t at = gateway.find('@');
    if (at != std::string_view::npos) return gateway.find(':', at);
    return std::ranges::count(gateway, ':') == 1 ? gateway.find(':') : std::string_view::npos;
}

}  // namespace

void read_networks(std::string_view text, const std::string& place, Gatherer& gatherer) {
    for (NetConfig& net : Config::from_networks(text, place).value().nets) gatherer.add_net(std::move(net));
}

void read_ip2nets(std::string_view text, const std::string& place, Gatherer& gatherer) {
    for (const std::string_view rule : rules_in(text, place, gatherer.notes())) {
        const std::vector<std::string_view> words = split(rule, blanks);
        for (NetConfig& net : Config::from_networks(words.front(), place).value().nets) {
            net.ip_ranges.emplace(words.begin() + 1, words.end());
            net.enabled = words.size() > 1;
            if (!net.enabled)
                gatherer.notes().add({place, "a rule with no address range matches no host", "enabled"});
            gatherer.add_ip2nets_rule(std::move(net));
        }
    }
}

void read_routes(std::string_view text, const std::string& place, Gatherer& gatherer) {
    for (const std::string_view written : rules_in(text, place, gatherer.notes())) {
        const std::vector<std::string_view> words = split(written, blanks);
        RouteRule rule{.nets = {std::string{words.front()}}, .steps = Steps::exact, .place = place};
        auto word = words.begin() + 1;
        if (word != words.end() && word->find_first_not_of("+-0123456789") == std::string_view::npos)
            rule.hops = *word++;
        if (word == words.end()) {
            refuse(place, fmt::format("the route {} has no gateway", conf::quote(written)),
                   "write NETS [HOPS] GATEWAY..., as in routes=\"tcp1 198.18.0.9@tcp\", in double quotes");
        }
        std::set<std::uint32_t> priorities;
        for (; word != words.end(); ++word) {
            const std::size_t mark = priority_mark_in(*word);
            rule.gateways.emplace_back(word->substr(0, mark));
            rule.priority = mark == std::string_view::npos ? "" : word->substr(mark + 1);
            priorities.insert(to_priority(rule.priority, place));
        }
        if (priorities.size() > 1) {
            gatherer.notes().add(
                {place, fmt::format("as in the kernel, all gateways of {} get the last one's priority",
                                    conf::quote(written))});
        }
        gatherer.add_routes(rule);
    }
}

}  // namespace railyard::importer

#include "conf/udsp.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/ranges.hpp"
#include "conf/wording.hpp"

namespace railyard::conf {

Result<wire::UdspRule> parse_rule(const UdspConfig& written, NetTypes types) {
    if (!written.src.empty() && !written.rte.empty()) {
        return bad_config(written.place, "this rule has both `src` and `rte`",
                          "choose gateways with `dst` and `rte`, and local NIDs in a rule of their own");
    }
    if (written.src.empty() && written.dst.empty()) {
        return bad_config(written.place, "this rule has neither `src` nor `dst`",
                          written.rte.empty() ? "name what it prefers, as in src = \"tcp1\""
                                              : "name the peers that these gateways are for in `dst`");
    }
    wire::UdspRule rule{.priority = wire::Priority{written.priority.value_or(0)}};
    if (rule.priority == wire::Priority::unranked) {
        return bad_config(written.place, fmt::format("`priority` is {}, which is out of range", UINT32_MAX),
                          "use a lower one");
    }
    struct Selector {
        std::string_view key;
        const std::string& text;
        std::optional<wire::NidRange>& range;
    };
    for (const auto& [key, text, range] : {Selector{"src", written.src, rule.src},
                                           {"dst", written.dst, rule.dst},
                                           {"rte", written.rte, rule.rte}}) {
        if (text.empty()) continue;
        auto parsed = parse_range(key, text, written.place, types);
        if (!parsed) return parsed.error();
        range = *std::move(parsed);
    }
    return rule;
}

Result<void> add_rule(std::vector<wire::UdspRule>& rules, wire::UdspRule rule) {
    const auto same = std::ranges::find_if(rules, [&](const wire::UdspRule& other) {
        return other.src == rule.src && other.dst == rule.dst && other.rte == rule.rte;
    });
    if (same != rules.end()) {
        same->priority = rule.priority;
        return {};
    }
    if (rules.size() >= max_udsp_rules) {
        return bad_config({},
                          fmt::format("the node has more than the limit of {} UDSP rules", max_udsp_rules),
                          "join rules with ranges, such as 198.18.[0-3].*@tcp");
    }
    rules.push_back(std::move(rule));
    return {};
}

}  // namespace railyard::conf

#include "selection/policy.hpp"

#include <algorithm>
#include <ranges>

namespace railyard::selection {
namespace {

using wire::Priority;

struct Priorities {
    Priority peer_net = Priority::unranked;
    Priority peer_nid = Priority::unranked;
    Priority local_net = Priority::unranked;
    Priority local_nid = Priority::unranked;
    Priority pair = Priority::unranked;
    Priority gateway = Priority::unranked;

    [[nodiscard]] Priority& ranked_by(const wire::UdspRule& rule) {
        if (rule.rte) return gateway;
        if (rule.src && rule.dst) return pair;
        if (rule.src) return rule.src->names_nets() ? local_net : local_nid;
        return rule.dst && rule.dst->names_nets() ? peer_net : peer_nid;
    }
};

bool admits(const std::optional<wire::NidRange>& selector, std::span<const Nid> nids) {
    return !selector || std::ranges::any_of(nids, [&](const Nid& nid) { return selector->contains(nid); });
}

}  // namespace

Preference prefer(std::span<const wire::UdspRule> rules, const Nid& local, const Nid& remote,
                  const std::optional<Via>& via) {
    Priorities of;
    for (const wire::UdspRule& rule : std::views::reverse(rules)) {
        if (admits(rule.src, {&local, 1}) && admits(rule.dst, {&remote, 1}) &&
            admits(rule.rte, via ? via->gateway : std::span<const Nid>{})) {
            of.ranked_by(rule) = rule.priority;
        }
    }
    const bool is_last_resort = of.local_net == Priority::last_resort;
    const bool is_paired = of.pair != Priority::unranked;
    if (!via)
        return {is_last_resort,
                false,
                {of.peer_net, of.local_net, of.local_nid, of.peer_nid, of.pair},
                is_paired};
    return {is_last_resort,
            true,
            {of.peer_net, of.peer_nid, of.gateway, Priority{via->priority}, Priority{via->hops}, of.local_net,
             of.local_nid, of.pair},
            is_paired};
}

}  // namespace railyard::selection

#include "importer/link_needs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/wording.hpp"
#include "wire/nid.hpp"

namespace railyard::importer {

std::vector<Error> shortfalls(const CheckedNode& node, const Link& link) {
    std::vector<Error> found;
    const auto check = [&](const std::string& place, const std::string& what, std::int64_t has,
                           std::int64_t needs, std::string_view more = {}) {
        if (has >= needs) return;
        found.push_back(conf::bad_config(
            place, fmt::format("{} is {}, which fills {}% of the link", what, has, 100 * has / needs),
            fmt::format("it takes {}{}", needs, more)));
    };
    std::int64_t buffers = 0;
    for (const conf::ResolvedNet& net : node.resolved.nets) {
        const bool is_tcp = net.net.type == wire::tcp_type;
        const std::int64_t credits = is_tcp ? link.tcp_credits() : link.rdma_credits();
        const auto check_tunable = [&](std::string_view name, std::int64_t needs, bool only_if_set) {
            const conf::Setting* setting = setting_of(net, name);
            if (setting == nullptr || (only_if_set && setting->number == 0)) return;
            std::string_view more = is_tcp && !setting->written ? " towards a kernel or a router" : "";
            if (!is_tcp && name == "peer_credits" && needs > 255)
                more = ", but a peer NID gets at most 255: use more rails or routers";
            check(setting->written ? setting->written->place : node.file,
                  fmt::format("on net {}, `{}`", net.net.to_string(node.resolved.net_types), name),
                  setting->number, needs, more);
        };
        for (const char* name : {"peer_credits", "credits", "concurrent_sends"})
            check_tunable(name, credits, false);
        for (const char* name : {"tx_buffer_size", "rx_buffer_size"})
            check_tunable(name, static_cast<std::int64_t>(link.in_flight().count()), true);
        if (!node.config.forwarding) continue;
        check_tunable("peer_buffer_credits", credits, true);
        const conf::Setting* own = setting_of(net, "peer_buffer_credits");
        if ((own == nullptr || own->number == 0) && node.config.peer_buffer_credits != 0) {
            check(node.file, "`peer_buffer_credits`", node.config.peer_buffer_credits, credits);
        }
        buffers = std::max(buffers, credits);
    }
    const bool is_large = link.message > 4_KiB;
    check(node.file, is_large ? "`large_router_buffers`" : "`small_router_buffers`",
          is_large ? node.config.large_router_buffers : node.config.small_router_buffers, buffers,
          " for each direction");
    return found;
}

}  // namespace railyard::importer

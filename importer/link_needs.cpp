#include "importer/link_needs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/wording.hpp"
#include "wire/nid.hpp"

namespace railyard::importer {

namespace {

class LinkCheck {
public:
    LinkCheck(const CheckedNode& node, const Link& link) : node_{node}, link_{link} {}

    [[nodiscard]] std::vector<Error> shortfalls() && {
        std::int64_t most_credits = 0;
        for (const conf::ResolvedNet* net : node_.all_nets()) {
            const std::int64_t credits = is_tcp(*net) ? link_.tcp_credits() : link_.rdma_credits();
            check_net(*net, credits);
            most_credits = std::max(most_credits, credits);
        }
        if (node_.config.forwarding) check_router(most_credits);
        return std::move(found_);
    }

private:
    static bool is_tcp(const conf::ResolvedNet& net) { return net.net.type == wire::tcp_type; }

    void check_net(const conf::ResolvedNet& net, std::int64_t credits) {
        for (const char* name : {"peer_credits", "credits", "concurrent_sends"})
            check_tunable(net, name, credits);
        for (const char* name : {"tx_buffer_size", "rx_buffer_size"})
            check_tunable(net, name, static_cast<std::int64_t>(link_.in_flight().count()));
        if (node_.config.forwarding) check_tunable(net, "peer_buffer_credits", credits);
    }

    void check_tunable(const conf::ResolvedNet& net, std::string_view name, std::int64_t needs) {
        const conf::Setting* setting = setting_of(net, name);
        if (setting == nullptr) return;
        std::string more = is_tcp(net) && !setting->written ? " towards a kernel or a router" : "";
        if (net.net.type == wire::o2ib_type && name == "peer_credits" && needs > 255)
            more = ", but a peer NID gets at most 255: use more rails or routers";
        check(setting->written ? setting->written->place : node_.file,
              fmt::format("on net {}, `{}`", net.net.to_string(node_.resolved.net_types), name),
              setting->number, needs, more);
    }

    void check_router(std::int64_t credits) {
        const Config& config = node_.config;
        check(node_.file, "`peer_buffer_credits`", config.peer_buffer_credits, credits,
              ", unless each net has its own");
        const bool is_large = link_.message > 4_KiB;
        check(node_.file, is_large ? "`large_router_buffers`" : "`small_router_buffers`",
              is_large ? config.large_router_buffers : config.small_router_buffers, credits,
              " for each direction");
    }

    /// A setting of 0 leaves the matter to another, or to the system.
    void check(const std::string& place, std::string_view what, std::int64_t has, std::int64_t needs,
               std::string_view more) {
        if (has == 0 || has >= needs) return;
        found_.push_back(conf::bad_config(
            place, fmt::format("{} is {}, which fills {}% of the link", what, has, 100 * has / needs),
            fmt::format("it takes {}{}", needs, more)));
    }

    const CheckedNode& node_;
    const Link& link_;
    std::vector<Error> found_;
};

}  // namespace

std::vector<Error> shortfalls(const CheckedNode& node, const Link& link) {
    return LinkCheck{node, link}.shortfalls();
}

}  // namespace railyard::importer

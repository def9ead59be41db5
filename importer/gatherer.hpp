// Gathers a Site from the readers of each format, by the rules that hold for all of them.
#pragma once

#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "importer/site.hpp"
#include "importer/words.hpp"

namespace railyard::importer {

/// Nets and gateways as they were written, with their ranges.
struct RouteRule {
    std::vector<std::string> nets{};
    std::vector<std::string> gateways{};
    std::string hops{};
    std::string priority{};
    Steps steps = Steps::loose;
    std::string place{};
};

/// Its functions throw Failure at the first fault.
class Gatherer {
public:
    explicit Gatherer(NetTypes types) : types_{types} {}

    /// An interface may be named again in another file, but not in one.
    void start_file() { in_this_file_.clear(); }
    void add_net(NetConfig net);
    void add_ip2nets_rule(NetConfig rule);
    void add_routes(const RouteRule& rule);
    /// `nids` may hold ranges, and the first is the primary. A primary named again gains NIDs.
    void add_peer(std::span<const std::string> nids, std::optional<bool> multi_rail,
                  const std::string& place);
    void add_udsp(UdspConfig rule, std::optional<std::int64_t> index);
    /// By its name in a modprobe file or in YAML.
    void set_global(TunableConfig setting);
    void set_module_option(const std::string& module, TunableConfig option);
    void add_bond(Bond bond);
    [[nodiscard]] Notes& notes() { return site_.notes; }

    [[nodiscard]] Site finish() &&;

private:
    /// Canonical, with each interface's own CPTs. False for `lo`.
    bool normalise(NetConfig& net) const;
    [[nodiscard]] std::string net_name(std::string_view text, const std::string& place) const;
    [[nodiscard]] std::string nid_name(std::string_view text, const std::string& place);
    /// With no `peer`, it is a primary. Gives the peer that has it.
    std::size_t add_nid(std::optional<std::size_t> peer, std::string nid, std::string_view as_written,
                        const std::string& place);
    void add_route(RouteConfig route, std::string_view gateway_as_written);

    NetTypes types_;
    Site site_;
    std::set<std::pair<std::string, std::string>> in_this_file_;  ///< Nets and their interfaces.
    std::size_t ranges_listed_ = 0;
    std::unordered_set<std::string> routed_;
    std::size_t routes_listed_ = 0;  ///< With repeats, which cost time too.
    std::unordered_map<std::string, std::size_t> peer_of_;
    std::size_t nids_listed_ = 0;
    std::multimap<std::int64_t, UdspConfig> udsp_;  ///< By index.
};

/// 0 for none, and for lnetctl's -1.
[[nodiscard]] std::uint32_t to_priority(std::string_view text, const std::string& place);

}  // namespace railyard::importer

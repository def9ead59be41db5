#include "drill/plan/site.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "conf/resolve.hpp"
#include "drill/plan/mirror.hpp"
#include "drill/plan/read_topology.hpp"
#include "drill/plan/read_workloads.hpp"
#include "importer/drivers.hpp"
#include "importer/stand_ins.hpp"
#include "platform/host_name.hpp"
#include "platform/links.hpp"
#include "wire/nid.hpp"

namespace railyard::drill {
namespace {

constexpr Duration site_outage = 1500ms;
constexpr Duration site_rest = 1s;
constexpr Duration site_patience = 3s;

/// Drivers in name only, for the nets that have none here: in the lab, TCP takes their place anyway.
class AbsentDrivers {
public:
    /// Adds to `drivers` what `config` needs, and takes those nets' tunables out of it.
    AbsentDrivers(Config& config, importer::Drivers& drivers) {
        for (NetConfig& net : config.nets) {
            const auto parsed = Net::parse(net.name);
            const NetType* type = parsed ? wire::find_net_type(*parsed, {}) : nullptr;
            if (type == nullptr || type->number == wire::tcp_type || type->number == wire::loopback_type)
                continue;
            if (drivers.serving(net.name) == nullptr) {
                Absent& absent = absent_[type->number];
                absent.type = {type->name.c_str(), type->number,
                               type->has_ip_addresses ? RY_ADDRESS_IP : RY_ADDRESS_NUMBER};
                absent.table.name = absent.type.name;
                absent.table.net_types = &absent.type;
                absent.table.net_type_count = 1;
                drivers.tables.push_back(&absent.table);
            }
            if (absent_.contains(type->number)) net.tunables.clear();
        }
    }

private:
    struct Absent {
        ry_net_type type;
        ry_lnd table;
    };
    std::map<std::uint8_t, Absent> absent_;
};

std::vector<Suspect> real_suspects(const conf::Resolved& site, Plan& plan) {
    std::vector<Suspect> suspects(plan.topology.rails.size());
    for (std::size_t rail = 0; rail < suspects.size(); ++rail)
        suspects[rail] = {"interface " + plan.topology.rails[rail].name,
                          {.kind = Damage::drop, .part = {0, rail}}};

    const Address peer =
        conf::HostNames{site.net_types, platform::addresses_of}.parse_address(plan.real_peer).value();
    std::set<Nid> on_the_way;
    for (const conf::Route& route : site.routes) {
        if (std::ranges::count(peer.nids, route.net, &Nid::net) != 0) on_the_way.insert(route.gateway.nid);
    }
    std::set<Nid> seen;
    for (const conf::Route& route : site.routes) {
        const Nid& nid = route.gateway.nid;
        if (!seen.insert(nid).second) continue;
        const std::string name = "gateway " + nid.to_string(site.net_types);
        if (on_the_way.contains(nid)) {
            suspects.push_back({name, {.kind = Damage::drop, .part = {.host = 0}, .peer = nid}});
        } else {
            plan.notes.push_back("The " + name + " is not tested: it does not lead to this peer.");
        }
    }
    if (!site.entries.empty())
        plan.notes.emplace_back("A bond is failed as a whole. Drill without --peer to fail each slave.");
    return suspects;
}

}  // namespace

Plan plan_site(Config config, const std::string& file, const std::string& peer) {
    importer::Drivers drivers = importer::Drivers::load();
    std::optional<AbsentDrivers> absent;
    if (peer.empty()) absent.emplace(config, drivers);
    importer::StandIns names;  // A lab needs only to tell host names apart.
    const auto resolved =
        conf::resolve(config, drivers.tables, peer.empty() ? names.lookup() : platform::addresses_of,
                      platform::own_addresses());
    if (!resolved) throw Failure{names.restore(resolved.error())};
    const conf::Resolved& site = *resolved;

    Plan plan{.title = "Single points of failure in " + file,
              .about = "Each interface, slave and gateway fails in turn, and traffic must go on without it.",
              .real_peer = peer,
              .length = site_rest,
              .patience = site_patience};
    if (plan.is_real()) {
        plan.topology = real_topology(config);
        plan.workloads = {gentle_echo()};
    }
    for (Suspect& suspect : plan.is_real() ? real_suspects(site, plan) : mirror(config, site, names, plan)) {
        suspect.fault.at = plan.length;
        suspect.fault.lasts = site_outage;
        plan.faults.push_back(suspect.fault);
        const Duration repaired = plan.length + site_outage;
        plan.expectations.push_back({.measure = Measure::survival,
                                     .after = plan.length,
                                     .before = repaired,
                                     .workloads = plan.sure_workloads(),
                                     .words = suspect.name});
        plan.length = repaired + site_rest;
    }
    return plan;
}

}  // namespace railyard::drill

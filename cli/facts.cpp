#include "cli/facts.hpp"

namespace railyard::cli {
namespace {

template <typename T>
Json list_fact(const std::vector<T>& items) {
    return Json::List(items.begin(), items.end());
}

Json settings_fact(const std::vector<TunableConfig>& settings) {
    Json::Object object;
    for (const TunableConfig& setting : settings) object.push_back({setting.name, setting.value});
    return object;
}

Json fact_of(const NetConfig& net) {
    Json::List interfaces;
    for (const InterfaceConfig& interface : net.interfaces) {
        interfaces.emplace_back(Json::Object{{"name", interface.name}, {"cpts", list_fact(interface.cpts)}});
    }
    Json::Object fact{
        {"net", net.name}, {"interfaces", interfaces}, {"tunables", settings_fact(net.tunables)}};
    if (net.ip_ranges) fact.push_back({"patterns", list_fact(*net.ip_ranges)});
    return fact;
}

Json fact_of(const RouteConfig& route) {
    return Json::Object{
        {"net", route.net}, {"gateway", route.gateway}, {"hops", route.hops}, {"priority", route.priority}};
}

Json fact_of(const PeerConfig& peer) {
    return Json::Object{
        {"primary", peer.nids.front()}, {"nids", list_fact(peer.nids)}, {"multi_rail", peer.multi_rail}};
}

Json fact_of(const UdspConfig& rule) {
    const auto selector = [](const std::string& text) { return text.empty() ? Json{} : Json{text}; };
    return Json::Object{{"src", selector(rule.src)},
                        {"dst", selector(rule.dst)},
                        {"rte", selector(rule.rte)},
                        {"priority", rule.priority}};
}

Json fact_of(const importer::Bond& bond) {
    const auto option = [&](std::string_view name) {
        const TunableConfig* found = importer::find(bond.options, name);
        return found == nullptr ? Json{} : Json(found->value);
    };
    return Json::Object{{"name", bond.name},
                        {"slaves", list_fact(bond.slaves)},
                        {"mode", option("mode")},
                        {"primary", option("primary")},
                        {"miimon_ms", option("miimon")},
                        {"address", bond.address}};
}

template <typename T>
Json facts_of(const std::vector<T>& items) {
    Json::List list;
    list.reserve(items.size());
    for (const T& item : items) list.push_back(fact_of(item));
    return list;
}

}  // namespace

Json::Object facts_json(const importer::Site& site) {
    Json::Object modules;
    for (const importer::Module& module : site.modules) {
        // The schema has only the drivers that Lustre itself ships.
        if (module.name != "kptl4lnd") modules.push_back({module.name, settings_fact(module.options)});
    }
    Json::Object facts{
        {"nets", facts_of(site.nets)}, {"ip2nets", facts_of(site.ip2nets)}, {"modules", modules}};
    facts.push_back({"routes", facts_of(site.routes)});
    facts.push_back({"peers", facts_of(site.peers)});
    facts.push_back({"udsp", facts_of(site.udsp)});
    facts.push_back({"bonds", facts_of(site.bonds)});
    facts.push_back({"globals", settings_fact(site.globals)});
    return facts;
}

}  // namespace railyard::cli

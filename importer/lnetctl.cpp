#include "importer/lnetctl.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "conf/lnet_names.hpp"
#include "conf/ranges.hpp"
#include "conf/wording.hpp"
#include "importer/lnet_options.hpp"
#include "importer/yaml.hpp"

namespace railyard::importer {
namespace {

using conf::Value;

constexpr std::string_view list_marks = ", \t\r\n";

/// The rest is what a node reports about itself.
bool is_setting(std::string_view key) {
    static const std::unordered_set<std::string_view> state{"available_rtr_credits",
                                                            "available_tx_credits",
                                                            "dev cpt",
                                                            "discover",
                                                            "dropped_stats",
                                                            "health stats",
                                                            "lnd_timeout",
                                                            "max_ni_tx_credits",
                                                            "min_rtr_credits",
                                                            "min_tx_credits",
                                                            "peer state",
                                                            "ping",
                                                            "received_stats",
                                                            "refcount",
                                                            "sent_stats",
                                                            "seq_no",
                                                            "state",
                                                            "statistics",
                                                            "status",
                                                            "tcp bonding",
                                                            "tx_q_num_of_buf",
                                                            "type",
                                                            "udsp info"};
    return !state.contains(key) && !key.starts_with("cpt[");
}

bool holds_tunables(std::string_view key) {
    return key == "tunables" || key == "lnd tunables" || key == "LND tunables";
}

/// Its functions throw Failure at the first fault.
class LnetctlReader {
public:
    LnetctlReader(const File& file, Gatherer& gatherer) : file_{file}, gatherer_{gatherer} {}

    void read(const Value& document) {
        if (document.kind == Value::Kind::text && document.text.empty()) return;
        const bool has_section = std::ranges::any_of(document.items, is_lnetctl_section, &Value::key);
        if (document.kind != Value::Kind::table ||
            (!has_section && !document.items.empty() && !has_read_section_)) {
            refuse(place(document),
                   "this YAML has none of lnetctl's top-level keys, such as `net` or `route`",
                   "make it with `lnetctl export`");
        }
        has_read_section_ = has_read_section_ || has_section;
        for (const Value& section : document.items) {
            if (!is_lnetctl_section(section.key)) {
                note_unknown(section, "the top level");
                continue;
            }
            for (const Value& entry : entries(section)) read_entry(section.key, entry);
        }
    }

private:
    void read_entry(std::string_view section, const Value& entry) {
        if (section == "net" || section == "ip2nets") {
            read_net(entry, section == "ip2nets");
        } else if (section == "route") {
            read_route(entry);
        } else if (section == "peer") {
            read_peer(entry);
        } else if (section == "udsp") {
            read_udsp(entry);
        } else {
            for (const Value& value : entry.items) read_global(section, value);
        }
    }

    void read_net(const Value& entry, bool is_rule) {
        NetConfig net{.name = {}, .place = place(entry)};
        std::vector<std::string> ranges;
        bool has_rules = false;
        for (const Value& value : entry.items) {
            if (value.key == "net type" || value.key == "net" || value.key == "net-spec") {
                if (!net.name.empty()) refuse_second(value);
                net.name = text(value);
            } else if (value.key == "local NI(s)") {
                for (const Value& ni : entries(value)) read_ni(ni, net);
            } else if (value.key == "ip-range" && is_rule) {
                add_words(value, ranges);
            } else if (value.key == "ip2net" || value.key == "ip2nets") {
                read_ip2nets(text(value), place(value), gatherer_);
                has_rules = true;
            } else {
                read_net_key(value, net);
            }
        }
        if (net.name.empty() && has_rules) return;
        if (net.name.empty()) refuse_missing(entry, is_rule ? "net-spec" : "net type");
        if (is_rule) {
            net.ip_ranges = std::move(ranges);
            net.match_interfaces = true;
            gatherer_.add_ip2nets_rule(std::move(net));
        } else {
            gatherer_.add_net(std::move(net));
        }
    }

    void read_ni(const Value& entry, NetConfig& net) {
        NetConfig ni;
        for (const Value& value : entry.items) read_net_key(value, ni);
        const auto nid = std::ranges::find(entry.items, std::string_view{"nid"}, &Value::key);
        if (ni.interfaces.empty() && nid != entry.items.end() && !nid->text.ends_with("@lo")) {
            gatherer_.notes().add({place(*nid), fmt::format("the local NID {} is left out, and the driver "
                                                            "picks an interface; name one in `interfaces`",
                                                            conf::quote(nid->text))});
        }
        for (InterfaceConfig& interface : ni.interfaces) {
            if (interface.cpts.empty()) interface.cpts = ni.cpts;
            net.interfaces.push_back(std::move(interface));
        }
        std::ranges::move(ni.tunables, std::back_inserter(net.tunables));
    }

    /// One that a net and each of its NIs may have.
    void read_net_key(const Value& value, NetConfig& net) {
        if (value.key == "interfaces") {
            std::vector<std::string> names;
            add_words(value, names);
            for (const std::string& name : names) {
                const std::size_t bracket = name.find('[');
                net.interfaces.push_back({name.substr(0, bracket), place(value)});
                if (bracket != std::string::npos)
                    net.interfaces.back().cpts = conf::parse_cpts(name.substr(bracket), place(value)).value();
            }
        } else if (value.key == "CPT") {
            net.cpts = cpts(value);
        } else if (holds_tunables(value.key)) {
            for (const Value& table : entries(value)) {
                for (const Value& tunable : table.items) read_tunable(tunable, net);
            }
        } else if (value.key != "nid") {
            note_unknown(value, "a net");
        }
    }

    void read_tunable(const Value& value, NetConfig& net) {
        if (value.key == "CPT" || holds_tunables(value.key)) {
            read_net_key(value, net);
        } else if (!text(value).empty()) {
            net.tunables.push_back({value.key == "peercredits_hiw" ? "peer_credits_hiw" : value.key,
                                    to_scalar(text(value)), place(value)});
        }
    }

    /// "[0,1]", [0, 1] or 0
    [[nodiscard]] std::vector<std::uint32_t> cpts(const Value& value) const {
        std::string list{value.kind == Value::Kind::list ? "" : text(value)};
        for (const Value& item : value.items) list.append(list.empty() ? "" : ",").append(text(item));
        if (list.empty() || list == "[]") return {};
        return conf::parse_cpts(list.starts_with('[') ? list : "[" + list + "]", place(value)).value();
    }

    void read_route(const Value& entry) {
        RouteRule rule{.place = place(entry)};
        for (const Value& value : entry.items) {
            if (value.key == "net") {
                if (!rule.nets.empty()) refuse_second(value);
                add_words(value, rule.nets);
            } else if (value.key == "gateway") {
                add_words(value, rule.gateways);
            } else if (value.key == "hop") {
                rule.hops = text(value);
            } else if (value.key == "priority") {
                rule.priority = text(value);
            } else if (value.key == "health_sensitivity") {
                gatherer_.notes().add(
                    {place(value), fmt::format("a route's `health_sensitivity` is left out: {}",
                                               conf::health_is_measured)});
            } else {
                note_unknown(value, "a route");
            }
        }
        if (rule.nets.empty() || rule.gateways.empty())
            refuse_missing(entry, rule.nets.empty() ? "net" : "gateway");
        gatherer_.add_routes(rule);
    }

    void read_peer(const Value& entry) {
        std::vector<std::string> nids;
        std::string_view primary;
        std::optional<bool> multi_rail;
        const Value* stray = nullptr;
        for (const Value& value : entry.items) {
            if (value.key == "primary nid") {
                if (!primary.empty()) refuse_second(value);
                primary = text(value);
            } else if (value.key == "Multi-Rail") {
                multi_rail = truth(value);
            } else if (value.key == "peer ni") {
                for (const Value& ni : entries(value)) read_peer_ni(ni, nids);
            } else if (value.key == "nid") {
                stray = &value;
            } else {
                note_unknown(value, "a peer");
            }
        }
        if (!primary.empty()) nids.emplace(nids.begin(), primary);
        if (stray != nullptr && !nids.empty())
            refuse(place(*stray), "this `nid` is not under `peer ni`",
                   "list a peer's NIDs under `peer ni:`, each as `- nid:`");
        if (stray != nullptr) {
            gatherer_.notes().add({place(entry),
                                   "peers with a `nid` and no `primary nid` are left out: before 2.10, "
                                   "lnetctl only reported them"});
            return;
        }
        if (nids.empty()) refuse_missing(entry, "primary nid");
        gatherer_.add_peer(nids, multi_rail, place(entry));
    }

    void read_peer_ni(const Value& ni, std::vector<std::string>& nids) {
        for (const Value& value : ni.items) {
            if (value.key == "nid") {
                add_words(value, nids);
            } else {
                note_unknown(value, "a peer's NI");
            }
        }
    }

    void read_udsp(const Value& entry) {
        UdspConfig rule{.place = place(entry)};
        std::optional<std::int64_t> index;
        for (const Value& value : entry.items) {
            if (value.key == "idx") {
                index = to_integer(text(value));
                if (!index)
                    refuse(place(value), "`idx` is " + conf::quote(text(value)), "number the rules from 0");
            } else if (value.key == "action") {
                if (value.text == "NA") continue;
                for (const Value& action : entries(value)) {
                    for (const Value& key : action.items) read_udsp_key(key, rule);
                }
            } else {
                read_udsp_key(value, rule);
            }
        }
        gatherer_.add_udsp(std::move(rule), index);
    }

    void read_udsp_key(const Value& value, UdspConfig& rule) {
        if (value.kind == Value::Kind::text && (value.text == "NA" || value.text.empty())) return;
        for (const auto& [key, selector] :
             {std::pair{"src", &rule.src}, {"dst", &rule.dst}, {"rte", &rule.rte}}) {
            if (value.key != key) continue;
            if (!selector->empty()) refuse_second(value);
            *selector = text(value);
            return;
        }
        if (value.key != "priority") {
            note_unknown(value, "a UDSP rule");
        } else if (text(value) != "-1") {
            rule.priority = to_priority(text(value), place(value));
        }
    }

    void read_global(std::string_view section, const Value& value) {
        const auto* known = std::ranges::find_if(conf::lnet_globals, [&](const conf::LnetGlobal& global) {
            return global.section == section && global.key == value.key;
        });
        std::string name = known == conf::lnet_globals.end() ? "" : std::string{known->name};
        if (section == "global") name = value.key;
        if (section == "numa" && value.key == "range") name = "numa_range";
        if (name.empty()) {
            note_unknown(value, fmt::format("`{}`", section));
        } else if (name == "routing") {
            // 2.17 also reports 2 for stopping and 3 for starting.
            const bool is_on = text(value) == "3" || (text(value) != "2" && truth(value));
            gatherer_.set_global({name, std::int64_t{is_on ? 1 : 0}, place(value)});
        } else if (!text(value).empty()) {
            gatherer_.set_global({name, to_scalar(text(value)), place(value)});
        }
    }

    /// The tables of a list. One table may stand for a list of one, and an empty key for a list of none.
    [[nodiscard]] std::span<const Value> entries(const Value& value) const {
        if (value.kind == Value::Kind::text && value.text.empty()) return {};
        const auto list = value.kind == Value::Kind::list ? std::span{value.items} : std::span{&value, 1};
        for (const Value& entry : list) {
            if (entry.kind == Value::Kind::table) continue;
            refuse(place(entry),
                   fmt::format("`{}` holds {}, where it needs keys", value.key, entry.describe()),
                   "write each as KEY: VALUE, with a blank after the colon, as `lnetctl export` does");
        }
        return list;
    }

    /// From a text, a list or a table with numbered keys.
    void add_words(const Value& value, std::vector<std::string>& words) const {
        for (const Value& item :
             value.kind == Value::Kind::text ? std::span{&value, 1} : std::span{value.items}) {
            if (item.kind != Value::Kind::text && value.kind == Value::Kind::list) {
                add_words(item, words);
                continue;
            }
            if (value.kind == Value::Kind::table &&
                item.key.find_first_not_of("0123456789") != std::string::npos) {
                refuse(place(item),
                       fmt::format("{} stands in a list whose keys are numbers", conf::quote(item.key)),
                       "check its indentation, or number it, as in 0: eth0");
            }
            for (const std::string_view word : split(text(item), list_marks)) words.emplace_back(word);
        }
    }

    [[nodiscard]] std::string_view text(const Value& value) const {
        if (value.kind == Value::Kind::text) return trimmed(value.text);
        refuse(place(value),
               fmt::format("{} holds {}, where it needs one value",
                           value.key.empty() ? "a list" : conf::quote(value.key), value.describe()),
               "check the indentation, and put a value that starts with [ in quotes");
    }

    [[nodiscard]] bool truth(const Value& value) const {
        const std::string word = lower_case(text(value));
        if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
        if (word == "false" || word == "0" || word == "no" || word == "off") return false;
        refuse(place(value), fmt::format("`{}` is {}", value.key, conf::quote(value.text)),
               "use True or False, or 1 or 0");
    }

    void note_unknown(const Value& value, std::string_view where) {
        gatherer_.notes().add({place(value), fmt::format("{} is left out: lnetctl has no such key in {}",
                                                         conf::quote(value.key), where)});
    }

    [[noreturn]] void refuse_missing(const Value& entry, std::string_view key) const {
        refuse(place(entry), fmt::format("this entry has no `{}`", key),
               "add it, and line it up with the entry's other keys");
    }

    [[noreturn]] void refuse_second(const Value& value) const {
        refuse(place(value), fmt::format("this entry has a second `{}`", value.key),
               "start each entry with a dash");
    }

    [[nodiscard]] std::string place(const Value& value) const { return file_.place(value.line); }

    const File& file_;
    Gatherer& gatherer_;
    bool has_read_section_ = false;
};

}  // namespace

bool is_lnetctl_section(std::string_view key) {
    constexpr std::array<std::string_view, 9> sections{"net",    "ip2nets", "route",   "peer", "udsp",
                                                       "global", "routing", "buffers", "numa"};
    return std::ranges::count(sections, key) != 0;
}

void read_lnetctl(const File& file, Gatherer& gatherer) {
    LnetctlReader reader{file, gatherer};
    for (const Value& document : parse_yaml(file, is_setting).items) reader.read(document);
}

}  // namespace railyard::importer

// A TOML document to a Config. What depends on the drivers is left to resolve().
#include <fmt/core.h>

#include <algorithm>

#include "conf/document.hpp"
#include "conf/node_settings.hpp"
#include "conf/text_file.hpp"
#include "conf/wording.hpp"
#include "railyard/config.hpp"

namespace railyard {
namespace conf {
namespace {

using Kind = Value::Kind;

struct Section {
    std::string_view header;  ///< Empty for the top level.
    std::vector<std::string> keys;
};

std::vector<std::string> node_keys() {
    std::vector<std::string> keys;
    for (const NodeSetting& setting : node_settings()) keys.emplace_back(setting.name);
    return keys;
}

const Value* find(const Value& table, std::string_view key) {
    const auto found = std::ranges::find(table.items, key, &Value::key);
    return found == table.items.end() ? nullptr : &*found;
}

/// Its functions throw Failure at the first fault.
class Reader {
public:
    explicit Reader(std::string_view name) : name_{name} {}

    [[nodiscard]] Config read(const Value& document) const {
        for (const char* key : {"route", "bond"}) {
            if (const Value* unsupported = find(document, key)) {
                fail(*unsupported, fmt::format("[[{}]] is not supported by this version", key), "remove it");
            }
        }
        check_keys(document, top_);
        Config config;
        if (const Value* node = find(document, "node")) read_node(*node, config);
        for (const Value& net : entries(document, "net")) config.nets.push_back(read_net(net));
        for (const Value& peer : entries(document, "peer")) config.peers.push_back(read_peer(peer));
        return config;
    }

private:
    void read_node(const Value& table, Config& config) const {
        expect(table, Kind::table, "`node` must be one table", "write [node], with single brackets");
        check_keys(table, node_);
        for (const Value& value : table.items) {
            find_node_setting(value.key)->assign(config, value, place(value)).value();
        }
    }

    [[nodiscard]] NetConfig read_net(const Value& table) const {
        check_keys(table, net_);
        const Value* name = find(table, "name");
        if (name == nullptr) fail(table, "this [[net]] has no `name`", "add one, such as name = \"tcp\"");
        expect(*name, Kind::text, "`name` must be a string", "write name = \"tcp\"");
        NetConfig net{.name = name->text, .place = place(*name)};
        for (const Value& interface : texts(table, "interfaces", R"(["eth0", "eth1"])")) {
            net.interfaces.push_back({interface.text, place(interface)});
        }
        if (const Value* fallback = find(table, "fallback")) {
            expect(*fallback, Kind::boolean, "`fallback` must be true or false", "write fallback = true");
            net.fallback = fallback->number != 0;
        }
        if (const Value* tunables = find(table, "tunables")) {
            expect(*tunables, Kind::table, "`tunables` must be a table",
                   "write tunables = { peer_credits = 16 }");
            for (const Value& tunable : tunables->items) {
                net.tunables.push_back({tunable.key, scalar(tunable), place(tunable)});
            }
        }
        return net;
    }

    [[nodiscard]] PeerConfig read_peer(const Value& table) const {
        check_keys(table, peer_);
        const Value* nids = find(table, "nids");
        PeerConfig peer{.nids = {}, .place = place(nids != nullptr ? *nids : table)};
        for (const Value& nid : texts(table, "nids", R"(["198.18.0.2@tcp", "198.18.1.2@tcp"])")) {
            peer.nids.push_back(nid.text);
        }
        if (const Value* pid = find(table, "pid")) {
            const NodeSetting& own = *find_node_setting("pid");
            const std::string cure =
                fmt::format("use the PID that the peer prints when it starts, {} to {}", own.least, own.most);
            expect(*pid, Kind::integer, "`pid` must be an integer", cure);
            if (pid->number < own.least || pid->number > own.most) {
                fail(*pid, fmt::format("`pid` is {}, which is out of range", pid->number), cure);
            }
            peer.pid = static_cast<Pid>(pid->number);
        }
        return peer;
    }

    /// The tables written as [[key]].
    [[nodiscard]] std::span<const Value> entries(const Value& document, std::string_view key) const {
        return list_of(Kind::table, find(document, key), fmt::format("`{}` must be a list of tables", key),
                       fmt::format("start each with [[{}]], in double brackets", key));
    }

    [[nodiscard]] std::span<const Value> texts(const Value& table, std::string_view key,
                                               std::string_view example) const {
        return list_of(Kind::text, find(table, key), fmt::format("`{}` must be a list of strings", key),
                       fmt::format("write {} = {}", key, example));
    }

    [[nodiscard]] std::span<const Value> list_of(Kind kind, const Value* list, std::string_view rule,
                                                 std::string_view cure) const {
        if (list == nullptr) return {};
        expect(*list, Kind::list, rule, cure);
        for (const Value& item : list->items) {
            if (item.kind != kind) fail(item, fmt::format("{}, but holds {}", rule, item.describe()), cure);
        }
        return list->items;
    }

    [[nodiscard]] Scalar scalar(const Value& value) const {
        if (value.kind == Kind::integer) return value.number;
        if (value.kind == Kind::boolean) return value.number != 0;
        if (value.kind == Kind::text) return value.text;
        fail(value, fmt::format("tunable {} cannot be {}", quote(value.key), value.describe()),
             "use an integer, a boolean or a string");
    }

    void check_keys(const Value& table, const Section& section) const {
        for (const Value& value : table.items) {
            if (std::ranges::count(section.keys, value.key) != 0) continue;
            const std::string where =
                section.header.empty() ? "at the top level" : fmt::format("in {}", section.header);
            fail(value, fmt::format("unknown key {} {}", quote(value.key), where),
                 cure_for(value.key, section));
        }
    }

    [[nodiscard]] std::string cure_for(const std::string& key, const Section& section) const {
        if (nearest(key, section.keys)) return suggest(key, section.keys);
        for (const Section* other : {&node_, &net_, &peer_}) {
            if (std::ranges::count(other->keys, key) != 0)
                return fmt::format("move it under {}", other->header);
        }
        return suggest(key, section.keys) +
               (&section == &net_ ? "; a driver's settings go in `tunables`" : "");
    }

    void expect(const Value& value, Kind kind, std::string_view rule, std::string_view cure) const {
        if (value.kind != kind) fail(value, fmt::format("{}, not {}", rule, value.describe()), cure);
    }

    [[noreturn]] void fail(const Value& value, std::string cause, std::string_view cure) const {
        throw Failure{bad_config(place(value), std::move(cause), std::string{cure})};
    }

    [[nodiscard]] std::string place(const Value& value) const {
        return fmt::format("{}:{}", name_, value.line);
    }

    std::string_view name_;
    Section top_{"", {"node", "net", "peer"}};
    Section node_{"[node]", node_keys()};
    Section net_{"[[net]]", {"name", "interfaces", "tunables", "fallback"}};
    Section peer_{"[[peer]]", {"nids", "pid"}};
};

}  // namespace
}  // namespace conf

Result<Config> Config::from_toml(std::string_view text, std::string_view name) {
    try {
        return conf::Reader{name}.read(conf::parse_toml(text, name).value());
    } catch (const Failure& failure) {
        return failure.error();
    }
}

Result<Config> Config::from_file(const std::string& path) {
    const auto bytes = conf::read_file(path);
    if (!bytes) return bytes.error();
    return from_toml(*bytes, path);
}

}  // namespace railyard

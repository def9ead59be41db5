#include "conf/plugin_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "conf/tunables.hpp"
#include "conf/wording.hpp"

namespace railyard::conf {
namespace {

std::optional<Scalar> entry_value(const Value& value) {
    if (value.kind == Value::Kind::integer) return value.number;
    if (value.kind == Value::Kind::boolean) return value.number != 0;
    if (value.kind == Value::Kind::text) return value.text;
    if (value.kind != Value::Kind::list) return std::nullopt;
    std::string names;
    for (const Value& item : value.items) {
        if (item.kind != Value::Kind::text || item.text.empty() || item.text.find(',') != std::string::npos)
            return std::nullopt;
        names += (names.empty() ? "" : ",") + item.text;
    }
    return names;
}

Result<TableEntry> read_entry(const std::string& table, const Value& written, std::string_view file) {
    const auto place = [&](const Value& value) {
        return file.empty() ? std::string{} : fmt::format("{}:{}", file, value.line);
    };
    TableEntry entry{.table = table, .name = {}, .place = place(written)};
    for (const Value& value : written.items) {
        if (value.key == "name") {
            entry.name = value.text;
        } else if (auto scalar = entry_value(value)) {
            entry.values.push_back({value.key, *std::move(scalar), place(value)});
        } else {
            return bad_config(place(value),
                              fmt::format("{} cannot be {}", quote(value.key), value.describe()),
                              "use an integer, a boolean, a string, or a list with one name in each string");
        }
    }
    if (!entry.name.empty()) return entry;
    return bad_config(entry.place, fmt::format("this [[{}]] has no `name`", table),
                      "add the name, in quotes, under which a [[net]] lists it");
}

Result<const ry_table*> table_of(const TableEntry& entry, std::span<const ry_lnd* const> drivers) {
    std::vector<std::string> names;
    for (const ry_lnd* driver : drivers) {
        if (driver->table == nullptr) continue;
        if (driver->table->name == entry.table) return driver->table;
        names.emplace_back(driver->table->name);
    }
    return bad_config(entry.place, fmt::format("no plugin that loaded takes [[{}]]", entry.table),
                      nearest(entry.table, names)
                          ? suggest(entry.table, names)
                          : "`railyard plugin list` shows what was found; add the plugin's folder to "
                            "RAILYARD_PLUGIN_PATH");
}

Result<ResolvedEntry> resolve_entry(const TableEntry& entry, const ry_table& table) {
    auto settings =
        assign_all({table.keys, table.key_count}, entry.values, "key", fmt::format("in [[{}]]", table.name));
    if (!settings) return settings.error();
    ResolvedEntry resolved{&table, entry.name, *std::move(settings)};
    ry_error error{};
    if (table.check == nullptr ||
        table.check(entry.name.c_str(), to_abi(resolved.settings).data(), &error) == RY_OK)
        return resolved;
    return bad_config(entry.place, {error.cause, strnlen(error.cause, sizeof error.cause)},
                      {error.cure, strnlen(error.cure, sizeof error.cure)});
}

}  // namespace

bool is_plugin_table(const Value& value, std::span<const std::string> own_keys) {
    if (std::ranges::count(own_keys, value.key) != 0 || nearest(value.key, own_keys)) return false;
    if (value.kind == Value::Kind::table)
        return std::ranges::count(value.items, std::string_view{"name"}, &Value::key) != 0;
    return value.kind == Value::Kind::list && !value.items.empty() &&
           std::ranges::count(value.items, Value::Kind::table, &Value::kind) == std::ssize(value.items);
}

Result<std::vector<TableEntry>> read_entries(const Value& table, std::string_view file) {
    if (table.kind != Value::Kind::list) {
        return bad_config(fmt::format("{}:{}", file, table.line),
                          fmt::format("{} must be a list of tables", quote(table.key)),
                          fmt::format("start each with [[{}]], in double brackets", table.key));
    }
    std::vector<TableEntry> entries;
    for (const Value& written : table.items) {
        auto entry = read_entry(table.key, written, file);
        if (!entry) return entry.error();
        entries.push_back(*std::move(entry));
    }
    return entries;
}

Result<void> resolve_entries(std::span<const TableEntry> entries, std::span<const ry_lnd* const> drivers,
                             Resolved& resolved) {
    for (const TableEntry& entry : entries) {
        const auto table = table_of(entry, drivers);
        if (!table) return table.error();
        const auto is_same = [&](const ResolvedEntry& other) {
            return other.table == *table && other.name == entry.name;
        };
        if (std::ranges::any_of(resolved.entries, is_same)) {
            return bad_config(entry.place, fmt::format("duplicate [[{}]] {}", entry.table, quote(entry.name)),
                              "join the two, or give each a name of its own");
        }
        if (resolved.entries.size() == max_entries) {
            return bad_config(
                entry.place,
                fmt::format("plugins' tables have more than the limit of {} entries", max_entries),
                "remove those that no [[net]] lists");
        }
        auto checked = resolve_entry(entry, **table);
        if (!checked) return checked.error();
        resolved.entries.push_back(*std::move(checked));

        const auto lists_it = [&](const ResolvedNet& net) {
            return std::ranges::count(net.interfaces, entry.name, &InterfaceConfig::name) != 0;
        };
        if (std::ranges::none_of(resolved.nets, lists_it)) {
            resolved.warnings.push_back(bad_config(
                entry.place,
                fmt::format("[[{}]] {} has no effect, since no net lists it", entry.table, quote(entry.name)),
                "add it to the `interfaces` of a [[net]]"));
        }
    }
    return {};
}

}  // namespace railyard::conf

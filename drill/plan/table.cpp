#include "drill/plan/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/wording.hpp"

namespace railyard::drill {

using ValueKind = conf::Value::Kind;

void Table::allow_only(const Names& keys) const {
    for (const conf::Value& item : value_->items) {
        if (std::ranges::count(keys, item.key) != 0) continue;
        refuse(item.key, fmt::format("unknown key {} in {}", conf::quote(item.key), header_),
               conf::suggest(item.key, keys));
    }
}

void Table::require(std::string_view key, std::string_view example) const {
    if (has(key)) return;
    refuse(key, fmt::format("this {} has no `{}`", header_, key),
           fmt::format("write one, such as {} = {}", key, example));
}

std::vector<Table> Table::tables(const std::string& key, std::size_t most) const {
    const conf::Value* found = find(key);
    if (found == nullptr) return {};
    const std::string header = fmt::format("[[{}]]", key);
    std::vector<Table> tables;
    for (const conf::Value& item : found->kind == ValueKind::list ? found->items : std::span{found, 1}) {
        if (item.kind != ValueKind::table) mistyped(key, item, "a table", "start each with " + header);
        tables.emplace_back(item, header, file_);
        if (tables.size() > most) {
            tables.back().refuse({}, fmt::format("a drill has at most {} of {}", most, header),
                                 "split it into several drills");
        }
    }
    return tables;
}

std::optional<std::string> Table::text(std::string_view key) const {
    const conf::Value* found = find(key);
    if (found == nullptr) return std::nullopt;
    if (found->kind != ValueKind::text) mistyped(key, *found, "a string", "put it in quotes");
    if (found->text.find('\0') != std::string::npos)
        refuse(key, fmt::format("`{}` holds a zero byte", key), "remove it");
    return found->text;
}

Names Table::texts(std::string_view key) const {
    const conf::Value* found = find(key);
    if (found == nullptr) return {};
    Names texts;
    for (const conf::Value& item : found->kind == ValueKind::list ? found->items : std::span{found, 1}) {
        if (item.kind != ValueKind::text)
            mistyped(key, item, "a list of strings", fmt::format(R"(write {} = ["one", "two"])", key));
        if (item.text.empty()) refuse(key, fmt::format("`{}` holds an empty string", key), "remove it");
        texts.push_back(item.text);
    }
    return texts;
}

std::optional<bool> Table::flag(std::string_view key) const {
    const conf::Value* found = find(key);
    if (found == nullptr) return std::nullopt;
    if (found->kind != ValueKind::boolean)
        mistyped(key, *found, "true or false", fmt::format("write {} = true", key));
    return found->number != 0;
}

std::optional<double> Table::number(std::string_view key, double least, double most) const {
    const conf::Value* found = find(key);
    if (found == nullptr) return std::nullopt;
    const std::string range = fmt::format("use {} to {}", least, most);
    if (found->kind != ValueKind::integer && found->kind != ValueKind::fraction)
        mistyped(key, *found, "a number", range + ", with no quotes and no unit");
    const double number =
        found->kind == ValueKind::integer ? static_cast<double>(found->number) : found->fraction;
    if (number >= least && number <= most) return number;
    refuse(key, fmt::format("`{}` is {}, which is out of range", key, number), range);
}

std::optional<std::uint32_t> Table::count(std::string_view key, std::uint32_t least,
                                          std::uint32_t most) const {
    const auto found = number(key, least, most);
    if (!found) return std::nullopt;
    if (const conf::Value& written = *find(key); written.kind != ValueKind::integer)
        mistyped(key, written, "an integer", fmt::format("use {} to {}", least, most));
    return static_cast<std::uint32_t>(*found);
}

std::optional<Duration> Table::time(std::string_view key, Duration least, Duration most) const {
    const std::chrono::duration<double, std::nano> unit = key.ends_with("_ms") ? 1ms : 1000ms;
    const auto found = number(key, least / unit, most / unit);
    if (!found) return std::nullopt;
    // So that 0.1 and 0.2 add up to the same mark as 0.3.
    return std::chrono::round<std::chrono::microseconds>(*found * unit);
}

std::optional<Rate> Table::rate(std::string_view key, double least_mbit) const {
    const auto mbit = number(key, least_mbit, 1e6);
    if (!mbit) return std::nullopt;
    if (*mbit > 0 && *mbit < 0.01) refuse(key, fmt::format("`{}` is too small", key), "use at least 0.01");
    return 1_mbit * *mbit;
}

std::optional<std::size_t> Table::choice(std::string_view key, const Names& names) const {
    const auto name = text(key);
    if (!name) return std::nullopt;
    return index_of(key, *name, names);
}

std::size_t Table::index_of(std::string_view key, std::string_view name, const Names& names) const {
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
    refuse(key, fmt::format("`{}` cannot be {}", key, conf::quote(name)), conf::suggest(name, names));
}

void Table::refuse(std::string_view key, std::string cause, std::string cure) const {
    throw Failure{conf::bad_config(place(key), std::move(cause), std::move(cure))};
}

std::string Table::place(std::string_view key) const {
    const conf::Value* found = find(key);
    return fmt::format("{}:{}", file_, (found != nullptr ? found : value_)->line);
}

const conf::Value* Table::find(std::string_view key) const {
    const auto found = std::ranges::find(value_->items, key, &conf::Value::key);
    return found == value_->items.end() ? nullptr : &*found;
}

void Table::mistyped(std::string_view key, const conf::Value& found, std::string_view wanted,
                     std::string cure) const {
    refuse(key, fmt::format("`{}` must be {}, not {}", key, wanted, found.describe()), std::move(cure));
}

}  // namespace railyard::drill

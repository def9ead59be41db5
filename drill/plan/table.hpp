// One table of a drill file, read key by key.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conf/document.hpp"
#include "railyard/units.hpp"

namespace railyard::drill {

using Names = std::vector<std::string>;

/// Its functions give nothing for a key that is absent, and throw Failure for one that is wrong.
class Table {
public:
    /// `header`, such as "[[fault]]", and `file` are for errors.
    Table(const conf::Value& value, std::string header, std::string_view file)
        : value_{&value}, header_{std::move(header)}, file_{file} {}

    void allow_only(const Names& keys) const;
    [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }
    void require(std::string_view key, std::string_view example) const;

    /// Those written as [[key]], or the one written as [key].
    [[nodiscard]] std::vector<Table> tables(const std::string& key, std::size_t most) const;
    [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
    /// One text stands for a list of one.
    [[nodiscard]] Names texts(std::string_view key) const;
    [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
    [[nodiscard]] std::optional<double> number(std::string_view key, double least, double most) const;
    [[nodiscard]] std::optional<std::uint32_t> count(std::string_view key, std::uint32_t least,
                                                     std::uint32_t most) const;
    /// In seconds; in milliseconds if the key ends in `_ms`.
    [[nodiscard]] std::optional<Duration> time(std::string_view key, Duration least, Duration most) const;
    /// In Mbit/s.
    [[nodiscard]] std::optional<Rate> rate(std::string_view key, double least_mbit) const;
    /// Where its text is among `names`.
    [[nodiscard]] std::optional<std::size_t> choice(std::string_view key, const Names& names) const;
    /// The same for `name`, which was written under `key`.
    [[nodiscard]] std::size_t index_of(std::string_view key, std::string_view name, const Names& names) const;

    /// At the line of `key`, or else of the table.
    [[noreturn]] void refuse(std::string_view key, std::string cause, std::string cure) const;
    [[nodiscard]] std::string place(std::string_view key = {}) const;
    [[nodiscard]] const conf::Value& value() const { return *value_; }
    [[nodiscard]] std::string_view file() const { return file_; }

private:
    [[nodiscard]] const conf::Value* find(std::string_view key) const;
    [[noreturn]] void mistyped(std::string_view key, const conf::Value& found, std::string_view wanted,
                               std::string cure) const;

    const conf::Value* value_;
    std::string header_;
    std::string_view file_;
};

template <typename Named>
[[nodiscard]] Names names_of(const std::vector<Named>& things) {
    Names names;
    for (const Named& thing : things) names.push_back(thing.name);
    return names;
}

}  // namespace railyard::drill

// A TOML document as a plain tree that remembers its lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/error.hpp"

namespace railyard::conf {

inline constexpr std::size_t max_nesting = 16;  ///< Of brackets, and of the parts of a dotted key.
inline constexpr std::size_t max_values = 8'000'000;

struct Value {
    enum class Kind : std::uint8_t { table, list, text, integer, boolean, fraction, date };

    Kind kind = Kind::table;
    std::uint32_t line = 0;
    std::string key{};           ///< Its name, if it is in a table.
    std::int64_t number = 0;     ///< Of an integer or a boolean.
    double fraction = 0;         ///< Of a fraction.
    std::string text{};          ///< Of a text.
    std::vector<Value> items{};  ///< Of a table or a list, in the order written.

    /// Such as "the text 'eth0'" or "a list".
    [[nodiscard]] std::string describe() const;
};

/// `name` stands for the file in errors.
[[nodiscard]] Result<Value> parse_toml(std::string_view bytes, std::string_view name);

}  // namespace railyard::conf

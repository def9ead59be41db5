// A JSON value to print.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace railyard::cli {

template <typename Value>
struct Named {
    std::string name;
    Value value;
};

struct Json {
    using List = std::vector<Json>;
    using Object = std::vector<Named<Json>>;

    Json() = default;  ///< null
    Json(bool truth) : value{truth} {}
    template <std::integral Integer>
    Json(Integer number) : value{static_cast<std::int64_t>(number)} {}
    Json(double number) : value{number} {}
    Json(std::string text) : value{std::move(text)} {}
    Json(const char* text) : value{std::string{text}} {}
    Json(List list) : value{std::move(list)} {}
    Json(Object object) : value{std::move(object)} {}

    /// On one line. Bytes that are not UTF-8 become U+FFFD.
    [[nodiscard]] std::string to_string() const;

    std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, List, Object> value;
};

}  // namespace railyard::cli

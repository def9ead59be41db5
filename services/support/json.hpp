// A JSON value.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace railyard::support {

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
    Json(std::string_view text) : value{std::string{text}} {}
    Json(const char* text) : value{std::string{text}} {}
    Json(List list) : value{std::move(list)} {}
    Json(Object object) : value{std::move(object)} {}

    Json(const Json& other);
    Json(Json&&) = default;
    Json& operator=(const Json&) = default;
    Json& operator=(Json&&) = default;
    ~Json() = default;

    template <typename T>
    Json(const std::optional<T>& maybe) : Json{maybe ? Json(*maybe) : Json{}} {}
    template <typename... T>
    Json(const std::variant<T...>& any)
        : Json{std::visit([](const auto& held) { return Json(held); }, any)} {}

    /// Nothing if it is not JSON, or is nested too deeply.
    [[nodiscard]] static std::optional<Json> parse(std::string_view text);

    // What is missing, or of another type, reads as null, empty, zero or false.
    [[nodiscard]] const Json& operator[](std::string_view name) const;
    [[nodiscard]] const List& list() const;
    [[nodiscard]] const Object& object() const;
    [[nodiscard]] const std::string& text() const;
    [[nodiscard]] double number() const;
    [[nodiscard]] std::int64_t integer() const;
    [[nodiscard]] bool truth() const;
    [[nodiscard]] bool is_null() const { return value.index() == 0; }

    /// On one line. Bytes that are not UTF-8 become U+FFFD.
    [[nodiscard]] std::string to_string() const;

    std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, List, Object> value;
};

}  // namespace railyard::support

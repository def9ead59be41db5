#include "services/support/json.hpp"

#include <nlohmann/json.hpp>

namespace railyard::support {
namespace {

struct Convert {
    nlohmann::ordered_json operator()(const Json::List& list) const {
        auto converted = nlohmann::ordered_json::array();
        for (const Json& item : list) converted.push_back(std::visit(*this, item.value));
        return converted;
    }

    nlohmann::ordered_json operator()(const Json::Object& object) const {
        auto converted = nlohmann::ordered_json::object();
        for (const auto& [name, item] : object) converted[name] = std::visit(*this, item.value);
        return converted;
    }

    nlohmann::ordered_json operator()(const auto& scalar) const { return scalar; }
};

constexpr int deepest = 16;

std::optional<Json> convert(const nlohmann::ordered_json& from, int depth) {
    if (from.is_boolean()) return from.get<bool>();
    if (from.is_number_integer()) return from.get<std::int64_t>();
    if (from.is_number()) return from.get<double>();
    if (from.is_string()) return from.get<std::string>();
    if (from.is_null()) return Json{};
    if (depth == deepest) return std::nullopt;
    Json::List list;
    Json::Object object;
    for (auto item = from.begin(); item != from.end(); ++item) {
        auto converted = convert(*item, depth + 1);
        if (!converted) return std::nullopt;
        if (from.is_array()) {
            list.push_back(*std::move(converted));
        } else {
            object.push_back({item.key(), *std::move(converted)});
        }
    }
    return from.is_array() ? Json(std::move(list)) : Json(std::move(object));
}

template <typename T>
const T& or_empty(const Json& json) {
    static const T empty{};
    const T* held = std::get_if<T>(&json.value);
    return held != nullptr ? *held : empty;
}

}  // namespace

std::optional<Json> Json::parse(std::string_view text) {
    const auto parsed = nlohmann::ordered_json::parse(text, nullptr, false);
    return parsed.is_discarded() ? std::nullopt : convert(parsed, 0);
}

const Json& Json::operator[](std::string_view name) const {
    static const Json missing;
    for (const auto& member : object()) {
        if (member.name == name) return member.value;
    }
    return missing;
}

const Json::List& Json::list() const { return or_empty<List>(*this); }
const Json::Object& Json::object() const { return or_empty<Object>(*this); }
const std::string& Json::text() const { return or_empty<std::string>(*this); }
double Json::number() const { return or_empty<double>(*this) + static_cast<double>(integer()); }
std::int64_t Json::integer() const { return or_empty<std::int64_t>(*this); }
bool Json::truth() const { return or_empty<bool>(*this); }

std::string Json::to_string() const {
    return std::visit(Convert{}, value)
        .dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace railyard::support

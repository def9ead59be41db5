#include "services/support/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace railyard::support {
namespace {

/// The library writes only the scalars, since it needs memory to destroy its own lists and objects.
struct JsonWriter {
    void operator()(const Json::List& list) const {
        text += '[';
        for (const Json& item : list) {
            if (&item != list.data()) text += ',';
            std::visit(*this, item.value);
        }
        text += ']';
    }

    /// A name that is repeated has its first place and its last value.
    void operator()(const Json::Object& object) const {
        text += '{';
        for (const auto& member : object) {
            const auto is_same = [&](const auto& other) { return other.name == member.name; };
            if (&*std::find_if(object.begin(), object.end(), is_same) != &member) continue;
            if (&member != object.data()) text += ',';
            (*this)(member.name);
            text += ':';
            std::visit(*this, std::find_if(object.rbegin(), object.rend(), is_same)->value.value);
        }
        text += '}';
    }

    void operator()(const auto& scalar) const {
        using Scalar = nlohmann::ordered_json;
        text += Scalar(scalar).dump(-1, ' ', false, Scalar::error_handler_t::replace);
    }

    std::string& text;
};

/// Takes the library's parse events, for the same reason.
class JsonReader {
public:
    bool null() { return add({}); }
    bool boolean(bool truth) { return add(truth); }
    bool number_integer(std::int64_t number) { return add(number); }
    bool number_unsigned(std::uint64_t number) { return add(number); }
    bool number_float(double number, const std::string& /*text*/) { return add(number); }
    bool string(std::string& text) { return add(std::move(text)); }
    bool start_array(std::size_t /*size*/) { return begin(Json::List{}); }
    bool start_object(std::size_t /*size*/) { return begin(Json::Object{}); }
    bool end_array() { return end(); }
    bool end_object() { return end(); }
    bool key(std::string& name) {
        std::get<Json::Object>(open_.back().value).push_back({std::move(name), {}});
        return true;
    }
    static bool binary(const auto& /*bytes*/) { return false; }
    static bool parse_error(const auto&... /*details*/) { return false; }

    [[nodiscard]] Json take() { return std::move(whole_); }

private:
    static constexpr std::size_t deepest = 16;

    bool begin(Json empty) {
        open_.push_back(std::move(empty));
        return open_.size() <= deepest;
    }

    bool end() {
        Json finished = std::move(open_.back());
        open_.pop_back();
        return add(std::move(finished));
    }

    bool add(Json json) {
        if (open_.empty()) {
            whole_ = std::move(json);
        } else if (auto* list = std::get_if<Json::List>(&open_.back().value)) {
            list->push_back(std::move(json));
        } else {
            std::get<Json::Object>(open_.back().value).back().value = std::move(json);
        }
        return true;
    }

    std::vector<Json> open_;
    Json whole_;
};

template <typename T>
const T& or_empty(const Json& json) {
    static const T empty{};
    const T* held = std::get_if<T>(&json.value);
    return held != nullptr ? *held : empty;
}

}  // namespace

// GCC 12's variant, if its own copy runs out of memory, destroys a value that it never made.
Json::Json(const Json& other)
    : value{std::visit([](const auto& held) { return decltype(value){held}; }, other.value)} {}

std::optional<Json> Json::parse(std::string_view text) {
    JsonReader reader;
    if (!nlohmann::ordered_json::sax_parse(text, &reader)) return std::nullopt;
    return reader.take();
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
    std::string text;
    std::visit(JsonWriter{text}, value);
    return text;
}

}  // namespace railyard::support

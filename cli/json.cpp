#include "cli/json.hpp"

#include <nlohmann/json.hpp>

namespace railyard::cli {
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

}  // namespace

std::string Json::to_string() const {
    return std::visit(Convert{}, value)
        .dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace railyard::cli

#include "tests/cli/json_at.hpp"

#include <nlohmann/json.hpp>

namespace railyard::test {

std::string json_at(const std::string& object, const std::string& pointer) {
    return nlohmann::json::parse(object).at(nlohmann::json::json_pointer{pointer}).dump();
}

}  // namespace railyard::test

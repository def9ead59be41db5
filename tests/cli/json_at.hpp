#pragma once

#include <string>

namespace railyard::test {

/// The part of one JSON object that a pointer such as "/nids/0" names, as compact JSON. Throws if there is
/// none.
[[nodiscard]] std::string json_at(const std::string& object, const std::string& pointer);

}  // namespace railyard::test

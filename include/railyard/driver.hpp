// What a driver shows of one interface, in its own terms.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "railyard/address.hpp"

namespace railyard {

struct DriverReport {
    struct Fact {
        std::string name;
        std::variant<std::int64_t, bool, std::string> value;
    };
    struct Row {
        std::string kind;  ///< Such as "slave". Each plugin's page lists its kinds and their facts.
        std::vector<Fact> facts{};
    };

    std::string interface;
    Net net{};
    std::vector<Row> rows{};
};

}  // namespace railyard

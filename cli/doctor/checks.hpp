// What `doctor` looks at on the host.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/json.hpp"

namespace railyard::cli {

struct Diagnosis {
    enum class State : std::uint8_t { ok, skipped, warning, failed };

    const char* check;
    State state;
    std::string finding;
    std::string cure{};
};
using Diagnoses = std::vector<Diagnosis>;

// `interfaces` is that member of a node's status.
void check_links(const Json& interfaces, Diagnoses& into);
void check_devices(const Json& interfaces, Diagnoses& into);
void check_locked_memory(const Json& interfaces, Diagnoses& into);

void check_firewall(std::uint32_t port, Diagnoses& into);

}  // namespace railyard::cli

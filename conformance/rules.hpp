// The rules of lnd.h that the suite enforces.
#pragma once

#include <cstdint>
#include <string_view>

namespace railyard::conformance {

enum class Rule : std::uint8_t {
    table,
    tunables,
    startup,
    describe,
    context,
    watch,
    leak,
    finalize,
    outcome,
    delivery,
    header,
    inline_payload,
    payload,
    bounds,
    hands_off,
    registration,
    gateway,
    no_dial,
    room,
    priority,
    wake_up,
    idle,
    notify,
    query,
    ctl,
    fence,
    shutdown,
    crash,
    hang,  ///< The last.
};

struct RuleText {
    std::string_view name;
    std::string_view statement;
};

[[nodiscard]] RuleText text_of(Rule rule);

}  // namespace railyard::conformance

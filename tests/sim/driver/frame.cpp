#include "tests/sim/driver/frame.hpp"

#include <array>

namespace railyard::sim {

namespace {

struct KindFacts {
    std::string_view name;
    std::uint8_t code = 0;
};

constexpr std::array<KindFacts, static_cast<std::size_t>(Kind::unknown) + 1> kinds{{
    {"ping"},           {"push"},          {"plain PUT"},      {"plain GET"},         {"plain ACK"},
    {"plain REPLY"},    {"PUT", 0x01},     {"OPEN_PUT", 0x02}, {"OPEN_GET", 0x03},    {"SLICE", 0x04},
    {"CLOSE", 0x05},    {"ATOMIC", 0x06},  {"GET", 0x11},      {"SLICE_GET", 0x12},   {"DATA", 0x21},
    {"PROGRESS", 0x31}, {"RESULT", 0x32},  {"PROBE", 0x33},    {"PROBE_REPLY", 0x34}, {"NOTICE", 0x35},
    {"RESET", 0x36},    {"WELCOME", 0x38}, {"unknown"},
}};

/// `offset` is that of the 72-byte header.
std::uint64_t field(const ry_header& header, std::size_t offset, std::size_t bytes) {
    std::uint64_t value = 0;
    while (bytes-- > 0) value = value << 8U | header.command[offset - 32 + bytes];
    return value;
}

Kind plain_kind(std::uint32_t type, bool is_on_portal_zero) {
    switch (type) {
        case RY_PUT: return is_on_portal_zero ? Kind::push : Kind::plain_put;
        case RY_GET: return is_on_portal_zero ? Kind::ping : Kind::plain_get;
        case RY_ACK: return Kind::plain_ack;
        default: return Kind::plain_reply;
    }
}

}  // namespace

Kind kind_of(const ry_header& header) {
    std::size_t word = 68;
    if (header.type == RY_PUT) word = 64;
    if (header.type == RY_GET) word = 56;
    if (field(header, word + 3, 1) != 0x52) return plain_kind(header.type, field(header, word, 4) == 0);
    for (auto kind = static_cast<std::size_t>(Kind::put); kind < kinds.size(); ++kind) {
        if (kinds[kind].code == field(header, word + 1, 1)) return static_cast<Kind>(kind);
    }
    return Kind::unknown;
}

std::string_view name_of(Kind kind) { return kinds[static_cast<std::size_t>(kind)].name; }

Stamp Stamp::of(const ry_header& header) {
    return {.tag = static_cast<std::uint32_t>(field(header, 32, 4)),
            .seq = field(header, 36, 5),
            .ack = field(header, 41, 5),
            .lag = static_cast<std::uint16_t>(field(header, 46, 2))};
}

}  // namespace railyard::sim

// For writing a plugin's table of tunables, and its `tune`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "railyard/lnd.h"

namespace railyard::kit {

constexpr ry_tunable integer(const char* name, std::int64_t usual, std::int64_t least, std::int64_t most,
                             const char* help) {
    return {name, RY_INTEGER, usual, least, most, nullptr, nullptr, help};
}

constexpr ry_tunable boolean(const char* name, bool usual, const char* help) {
    return {name, RY_BOOLEAN, usual ? 1 : 0, 0, 1, nullptr, nullptr, help};
}

/// `choices` are separated by '|'; null allows any text.
constexpr ry_tunable text(const char* name, const char* usual, const char* choices, const char* help) {
    return {name, RY_TEXT, 0, 0, 0, usual, choices, help};
}

// The engine's router reads these two by their names, from any driver that declares them.
inline constexpr ry_tunable peer_timeout =
    integer("peer_timeout", 180, 0, 1 << 30,
            "A router drops what has waited this many seconds for a next hop; 0 is never");
inline constexpr ry_tunable peer_buffer_credits =
    integer("peer_buffer_credits", 0, 0, 1 << 30,
            "Router buffers that one sending NID may hold; 0 is the node's setting");

/// Where a tunable stands. A name that is not in the table does not compile.
consteval std::size_t index_of(const auto& table, std::string_view name) {
    std::size_t index = 0;
    while (table.at(index).name != name) ++index;
    return index;
}

template <typename T>
T number(const ry_setting& setting) {
    return static_cast<T>(setting.number);
}

inline void change(ry_setting& setting, std::int64_t to, const char* note) {
    if (setting.number != to) setting.note = note;
    setting.number = to;
}

inline void at_least(ry_setting& setting, std::int64_t least, const char* note) {
    change(setting, std::max(setting.number, least), note);
}

inline void at_most(ry_setting& setting, std::int64_t most, const char* note) {
    change(setting, std::min(setting.number, most), note);
}

/// For a timeout in seconds that a kernel's driver has too.
inline void derive_timeout(ry_setting& timeout) {
    if (timeout.number == 0) change(timeout, 49, "0 stands for what LNet derives from its default timeouts");
}

}  // namespace railyard::kit

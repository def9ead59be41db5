// For writing a plugin's `show`.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "railyard/lnd.h"

namespace railyard::kit {

template <std::integral T>
ry_fact fact(const char* name, T value) {
    return {name, std::is_same_v<T, bool> ? RY_BOOLEAN : RY_INTEGER, static_cast<std::int64_t>(value),
            nullptr};
}

inline ry_fact fact(const char* name, const char* text) { return {name, RY_TEXT, 0, text}; }
/// It points into `text`, so make it among the arguments of add_row.
inline ry_fact fact(const char* name, const std::string& text) { return fact(name, text.c_str()); }

inline void add_row(const ry_report& report, const char* kind, std::initializer_list<ry_fact> facts) {
    report.row(&report, kind, facts.begin(), facts.size());
}

}  // namespace railyard::kit

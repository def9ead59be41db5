#include "cli/cells.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/values.hpp"
#include "railyard/address.hpp"

namespace railyard::cli {

std::string cell(const Json& value) {
    if (value.is_null()) return {};
    return std::holds_alternative<std::string>(value.value) ? value.text() : value.to_string();
}

std::string bytes_cell(const Json& bytes) {
    return show_size(Bytes{static_cast<std::uint64_t>(bytes.integer())});
}

std::string rate_cell(const Json& mbit_per_s) {
    return mbit_per_s.number() > 0 ? show_rate(1_mbit * mbit_per_s.number()) : "";
}

std::string time_cell(double seconds) {
    if (seconds < 1e-3) return fmt::format("{:.0f} us", seconds * 1e6);
    if (seconds < 1) return fmt::format("{:.1f} ms", seconds * 1e3);
    if (seconds < 120) return fmt::format("{:.1f} s", seconds);
    return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

std::string credits_cell(const Json& credits) {
    if (credits["limit"].is_null()) return "no limit";
    return fmt::format("{} of {}, lowest {}", credits["in_use"].integer(), credits["limit"].integer(),
                       credits["lowest"].integer());
}

std::string interface_credits_cell(const Json& interface) {
    const auto has_credits = [](const Json& row) { return !row["facts"]["credits"].is_null(); };
    if (interface["credits"]["limit"].is_null() &&
        std::ranges::any_of(interface["driver"].list(), has_credits))
        return "the driver's";
    return credits_cell(interface["credits"]);
}

std::string path_cell(const Json& path) {
    return fmt::format("{} to {}{}", path["interface"].text(), path["remote"].text(),
                       path["gateway"].is_null() ? "" : " via " + path["gateway"].text());
}

std::string peer_cell(const Json& peer) {
    const bool is_usual = peer["pid"].integer() == static_cast<std::int64_t>(Pid::lustre);
    return (is_usual ? "" : cell(peer["pid"]) + "-") + peer["primary"].text();
}

}  // namespace railyard::cli

// Nodes on a ptlf net, and their displays.
#pragma once

#include <sstream>
#include <thread>

#include "tests/support/network.hpp"
#include "tests/support/nodes.hpp"

namespace railyard::test {

/// On adapter 0, which is the loopback of a private network.
inline std::string ptlf(const std::string& tunables = "", const std::string& node = "pid = 'auto'") {
    return "[node]\n" + node + "\n[[net]]\nname = 'ptlf'\ninterfaces = ['0']\ntunables = {" + tunables +
           "}\n";
}

/// Each row as "kind name=value name=value ", on a line of its own.
inline std::string display_of(const Host& host) {
    std::ostringstream text;
    for (const DriverReport& report : host.node->driver_reports()) {
        for (const DriverReport::Row& row : report.rows) {
            text << '\n' << row.kind << ' ';
            for (const DriverReport::Fact& fact : row.facts) {
                std::visit([&](const auto& value) { text << fact.name << '=' << value << ' '; }, fact.value);
            }
        }
    }
    return text.str();
}

/// The number that follows those words in the display.
inline long shown(const Host& host, const std::string& words) {
    const std::string display = display_of(host);
    const std::size_t at = display.find(words);
    if (at == std::string::npos) throw std::runtime_error{"'" + words + "' is not in:" + display};
    return std::stol(display.substr(at + words.size()));
}

inline void await_display(const Host& host, const std::string& words) {
    const auto now = std::chrono::steady_clock::now;
    for (const auto end = now() + long_enough; display_of(host).find(words) == std::string::npos;) {
        if (now() > end) throw std::runtime_error{"'" + words + "' never came into:" + display_of(host)};
        std::this_thread::sleep_for(1ms);
    }
}

/// Its parameter is a setting of `bulk`.
struct EitherBulk : testing::TestWithParam<const char*> {
    EitherBulk() { enter_private_network(); }
    [[nodiscard]] static std::string net(const std::string& tunables = "",
                                         const std::string& node = "pid = 'auto'") {
        return ptlf("bulk = '" + std::string{GetParam()} + (tunables.empty() ? "'" : "', ") + tunables, node);
    }
};

}  // namespace railyard::test

// What a step's process tells its parent. It lies in shared memory, so it outlives a crash.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/rules.hpp"
#include "railyard/error.hpp"

namespace railyard::conformance {

/// Text with no pointer in it. What does not fit is cut off.
class Text {
public:
    void set(std::string_view text) { bytes_[text.copy(bytes_.data(), bytes_.size() - 1)] = 0; }
    [[nodiscard]] std::string get() const { return {bytes_.begin(), std::ranges::find(bytes_, 0)}; }

private:
    std::array<char, 1024> bytes_{};
};

struct Record {
    enum class Ending : std::uint8_t { none, passed, failed, refused };

    /// Ends the process: a callback cannot throw through the plugin's frames.
    [[noreturn]] void fail(Rule broken, std::string_view why);
    template <typename... Values>
    void require(bool holds, Rule broken, fmt::format_string<const Values&...> why, const Values&... values) {
        if (!holds) fail(broken, fmt::vformat(why, fmt::make_format_args(values...)));
    }
    /// Ends the process, because the options or the host are at fault and not the plugin.
    [[noreturn]] void refuse(const Error& error);
    [[nodiscard]] Error refusal() const;

    void log(std::string_view line) { lines[line_count++ % lines.size()].set(line); }
    [[nodiscard]] std::vector<std::string> last_lines() const;

    std::atomic<std::uint64_t> heartbeat = 0;
    Text call;  ///< The plugin's entry that is running, if any.
    Text scene;
    /// Where messages and their memory lie. A fault in here is a touch of what was given back.
    std::uintptr_t arena_begin = 0, arena_end = 0;

    Ending ending = Ending::none;
    Rule rule{};
    Errc code{};
    Text cause, cure, place;
    std::array<Text, 8> lines;
    std::size_t line_count = 0;

    Text net, interface;  ///< What the step chose.
    bool has_interface = false;
};

}  // namespace railyard::conformance

// The conformance suite: runs a plugin against a strict host, and names the rules that it breaks.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/rules.hpp"
#include "railyard/error.hpp"
#include "railyard/units.hpp"

namespace railyard::conformance {

struct Options {
    std::string file;
    std::string net;                      ///< Empty: the plugin's first net type.
    std::vector<std::string> interfaces;  ///< None: `lo`, or else the first that the plugin brings up.
    std::vector<std::string> settings;    ///< Each is `tunable=value`.
    std::vector<std::string> steps;       ///< None: all. Those that load and start the plugin always run.
    Duration timeout = 20s;               ///< The longest wait with no progress.
};

struct StepResult {
    enum class Status : std::uint8_t { passed, failed, skipped };

    std::string_view name;
    std::string_view summary;
    Status status = Status::skipped;
    Duration time{};

    // Of a failure:
    Rule rule{};
    std::string scene{};  ///< What the step was trying.
    std::string cause{};
    std::vector<std::string> log{};  ///< The plugin's last lines and notes.
};

struct Findings {
    std::string net;  ///< As used; empty if the check did not get that far.
    std::vector<std::string> interfaces;
    std::vector<StepResult> steps;
};

/// Forks for each step, so call it while the process has one thread. The plugin is never loaded into the
/// caller. An error means that the options do not fit the plugin or this host.
[[nodiscard]] Result<Findings> check_plugin(Options options,
                                            const std::function<void(const StepResult&)>& on_step);

}  // namespace railyard::conformance

// What every subcommand is given, and what it gives back.
#pragma once

#include <optional>
#include <string>

#include "cli/arguments.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/log.hpp"
#include "cli/supervise.hpp"
#include "railyard/node.hpp"

namespace railyard::cli {

/// A subcommand's result, for standard output. One that has only an error to give throws Failure instead.
struct Report {
    std::string text{};
    Json::Object json{};
    std::optional<Error> failure{};
};

/// Prints the text or the JSON, and flushes it.
Result<void> print(const Report& report, bool as_json);

/// The members `primary`, `nids`, `pid` and `address`.
[[nodiscard]] Json::Object address_json(const Address& address, NetTypes types);
[[nodiscard]] Json::Object error_json(const Error& error);

class Context {
public:
    Context(const Arguments& arguments, Console& console) : arguments_{arguments}, console_{console} {}

    [[nodiscard]] const Arguments& arguments() const { return arguments_; }
    [[nodiscard]] Console& console() const { return console_; }
    void warn(const Error& warning) const;
    /// Until this or what follows is first used, signals end the process as usual.
    [[nodiscard]] const StopSignals& signals();
    [[nodiscard]] const Log& log();
    /// The config that the arguments describe, with the process made ready for it. Throws Failure.
    [[nodiscard]] Config prepare_node() const;
    /// The node that the arguments describe, started on first use. Throws Failure.
    [[nodiscard]] Node& node();
    /// Adds the PEER argument to the node. Throws Failure.
    [[nodiscard]] PeerId peer();

    /// Runs a call that waits on the node. A signal stops the node.
    template <typename Call>
    [[nodiscard]] auto await(const Call& call) {
        return supervise(signals(), {.on_signal = [&node = node()](const Error&) { node.stop(); }},
                         [&](const std::stop_token&) { return call(); });
    }

private:
    const Arguments& arguments_;
    Console& console_;
    std::optional<StopSignals> signals_;
    std::optional<Log> log_;
    std::optional<Node> node_;
};

}  // namespace railyard::cli

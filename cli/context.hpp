// What every subcommand is given, and what it gives back.
#pragma once

#include <optional>
#include <string>

#include "cli/arguments.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/log.hpp"
#include "cli/supervise.hpp"
#include "railyard/control.hpp"
#include "services/control/client.hpp"

namespace railyard::cli {

/// A subcommand's result, for standard output. One that has only an error to give throws Failure instead.
struct Report {
    /// Of a subcommand that has nothing else to say.
    [[nodiscard]] static Report done() { return {"", {{"done", true}}}; }

    std::string text{};
    Json::Object json{};
    std::optional<Error> failure{};
};

/// Bad usage or configuration, rather than an operation that failed.
[[nodiscard]] inline bool is_misuse(const Error& error) {
    return error.code == Errc::invalid_argument || error.code == Errc::bad_config ||
           error.code == Errc::not_permitted;
}

/// Prints the text or the JSON, and flushes it.
Result<void> print(const Report& report, bool as_json);

[[nodiscard]] Json::Object error_json(const Error& error);

/// Sets a key of [node] from the command line. `place` is for the error. Throws Failure.
void set_node_key(Config& config, std::string_view key, const std::string& text, const std::string& place);

class Context {
public:
    Context(const Arguments& arguments, Console& console) : arguments_{arguments}, console_{console} {}
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    [[nodiscard]] const Arguments& arguments() const { return arguments_; }
    [[nodiscard]] Console& console() const { return console_; }
    void warn(const Error& warning) const;
    /// Until this or what follows is first used, signals end the process as usual.
    [[nodiscard]] const StopSignals& signals(bool takes_hangups = false);
    [[nodiscard]] const Log& log();
    /// The config that the arguments describe, with the process made ready for it. Throws Failure.
    [[nodiscard]] Config prepare_node() const;
    /// The node that the arguments describe, started on first use. Throws Failure.
    [[nodiscard]] Node& node();
    /// The same, with its control socket open.
    [[nodiscard]] Node& managed_node();
    [[nodiscard]] NodeOptions node_options();
    /// Whether the arguments describe a node.
    [[nodiscard]] bool has_own_node() const;
    /// The node that another process runs. Throws Failure.
    [[nodiscard]] control::Client running() const;
    /// Its own config; or the running node's, with a PID that is free. Throws Failure.
    [[nodiscard]] Config config_for_probes() const;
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
    std::optional<ControlSocket> control_;
};

}  // namespace railyard::cli

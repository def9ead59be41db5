// The command's end of a control socket. A request and its answer are one line of JSON each.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "railyard/config.hpp"
#include "services/support/json.hpp"

namespace railyard::control {

using support::Json;

/// All of it throws Failure, also with the node's own errors.
class Client {
public:
    explicit Client(std::string socket_name) : name_{std::move(socket_name)} {}
    /// The node with that PID; else the only one, or the one with PID 12345. Nothing if there is none.
    [[nodiscard]] static std::optional<Client> find(std::optional<Pid> pid);

    /// `takes` is how long the node may work on it, beyond the usual patience.
    [[nodiscard]] Json ask(const char* what, Json::Object arguments = {}, Duration takes = {}) const {
        return exchange(what, std::move(arguments), takes, false);
    }
    void tell(const char* what, Json::Object arguments) const {
        static_cast<void>(ask(what, std::move(arguments)));
    }

    [[nodiscard]] Config config() const;
    /// The same, to start a node from. That may change the host, so another user's is refused.
    [[nodiscard]] Config trusted_config() const;
    /// Reads the config, edits it and applies it. It fails if another has changed the config meanwhile.
    void edit_config(const std::function<void(Config&)>& edit) const;

private:
    [[nodiscard]] Json exchange(const char* what, Json::Object arguments, Duration takes,
                                bool only_own) const;

    std::string name_;
};

}  // namespace railyard::control

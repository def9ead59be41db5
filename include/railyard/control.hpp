// Lets an operator see and manage a program's node. Each of these answers from threads of its own, for as
// long as it lives. Destroy it before the node moves or ends, and not from a handler.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "railyard/abi.hpp"
#include "railyard/node.hpp"

namespace railyard {

namespace control {
class Listener;
}

/// For `railyard net`, `why`, `top` and the like. It answers only its own user, and root.
class RAILYARD_API ControlSocket {
public:
    /// With no path, the command finds it by itself in the same network namespace, and no file is made.
    [[nodiscard]] static Result<ControlSocket> open(Node& node, const std::string& path = {});

    ControlSocket(ControlSocket&& other) noexcept = default;
    ControlSocket& operator=(ControlSocket&& other) noexcept = default;

private:
    explicit ControlSocket(std::shared_ptr<control::Listener> listener) : listener_{std::move(listener)} {}
    std::shared_ptr<control::Listener> listener_;
};

/// Prometheus' text format, over HTTP at /metrics.
class RAILYARD_API MetricsServer {
public:
    /// `where` is PORT, which listens on loopback alone, or ADDRESS:PORT.
    [[nodiscard]] static Result<MetricsServer> open(Node& node, std::string_view where);

    MetricsServer(MetricsServer&& other) noexcept = default;
    MetricsServer& operator=(MetricsServer&& other) noexcept = default;

private:
    explicit MetricsServer(std::shared_ptr<control::Listener> listener) : listener_{std::move(listener)} {}
    std::shared_ptr<control::Listener> listener_;
};

}  // namespace railyard

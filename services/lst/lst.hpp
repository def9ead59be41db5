// Both ends of the kernel's lnet_selftest. It uses portals 50 to 52.
#pragma once

#include <memory>

#include "railyard/node.hpp"
#include "services/selftest/selftest.hpp"

namespace railyard::lst {

/// A test node for a kernel's `lst`, as client and as server, for as long as it lives. Any console that can
/// reach it can make it send to any NID.
class TestNode {
public:
    /// `node` must outlive it, and stay where it is. A session ends when its console has been silent for
    /// `session_timeout`.
    [[nodiscard]] static Result<TestNode> start(Node& node, Duration session_timeout = 100s);

    TestNode(TestNode&& other) noexcept;
    TestNode& operator=(TestNode&& other) noexcept;
    ~TestNode();

private:
    struct Parts;
    explicit TestNode(std::unique_ptr<Parts> parts);

    std::unique_ptr<Parts> parts_;
};

/// Whether `server` needs lst::load rather than selftest::run. Waits; not from a handler.
[[nodiscard]] Result<bool> is_kernel(Node& node, const PeerId& server, Duration timeout);

/// As selftest::run, against a node that has lnet_selftest loaded. An operation is one RPC: a PING, or a BRW
/// with no check. It holds that node's session meanwhile, together with any other Railyard node that does.
[[nodiscard]] Result<selftest::Report> load(Node& node, const PeerId& server, const selftest::Plan& plan);

/// Whichever of the two `server` needs.
[[nodiscard]] inline Result<selftest::Report> measure(Node& node, const PeerId& server,
                                                      const selftest::Plan& plan) {
    const auto needs_lst = is_kernel(node, server, plan.timeout);
    if (!needs_lst) return needs_lst.error();
    return *needs_lst ? load(node, server, plan) : selftest::run(node, server, plan);
}

}  // namespace railyard::lst

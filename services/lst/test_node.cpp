#include "services/lst/framework.hpp"
#include "services/lst/lst.hpp"
#include "services/lst/test_server.hpp"

namespace railyard::lst {

struct TestNode::Parts {
    Parts(Node& node, Duration session_timeout)
        : server{node, tally, buffers}, framework{node, tally, buffers, session_timeout} {}
    Parts(const Parts&) = delete;
    Parts& operator=(const Parts&) = delete;
    ~Parts() {
        framework.close();
        server.listener().close();
    }

    Tally tally;
    SharedBuffers buffers;
    TestServer server;
    Framework framework;
};

Result<TestNode> TestNode::start(Node& node, Duration session_timeout) {
    auto parts = std::make_unique<Parts>(node, session_timeout);
    if (auto started = parts->server.listener().start(); !started) return started.error();
    if (auto started = parts->framework.listener().start(); !started) return started.error();
    return TestNode{std::move(parts)};
}

TestNode::TestNode(std::unique_ptr<Parts> parts) : parts_{std::move(parts)} {}
TestNode::TestNode(TestNode&& other) noexcept = default;
TestNode& TestNode::operator=(TestNode&& other) noexcept = default;
TestNode::~TestNode() = default;

}  // namespace railyard::lst

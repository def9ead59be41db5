// Two nodes on the loopback interface of a private network.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "railyard/node.hpp"
#include "tests/support/network.hpp"

namespace railyard::test {

inline Node start_node(Pid pid, DrivenBy driven_by = DrivenBy::own_thread) {
    Config config = Config::from_networks("tcp(lo)").value();
    config.pid = pid;
    return Node::start(config, {.driven_by = driven_by}).value();
}

struct PrivateNetwork {
    PrivateNetwork() { enter_private_network(); }
};

struct TwoNodes : testing::Test, PrivateNetwork {
    static constexpr Pid server_pid{7002};

    Node client = start_node(Pid{7001});
    Node server = start_node(server_pid);
    PeerId server_id = client.add_peer(server.address()).value();
};

template <typename T>
testing::AssertionResult fails(const Result<T>& result, Errc code, const std::string& words = "") {
    if (result) return testing::AssertionFailure() << "it succeeded";
    const std::string text = result.error().to_string();
    if (result.error().code == code && text.find(words) != std::string::npos)
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "[" << describe(result.error().code) << "] " << text;
}

}  // namespace railyard::test

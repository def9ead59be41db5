// Sends standard input as one message, over all rails, to message_receive.
//
//   message_send 'tcp(rail0,rail1)' ADDRESS < file
#include <iostream>
#include <railyard/railyard.hpp>
#include <sstream>

using namespace railyard;

int main(int argc, char** argv) try {
    if (argc != 3) {
        std::cerr << "usage: message_send NETWORKS ADDRESS < FILE\n";
        return 2;
    }
    const std::string message = (std::ostringstream{} << std::cin.rdbuf()).str();

    Config config = Config::from_networks(argv[1]).value();
    config.pid = Pid::automatic;  // Any free port, which needs no root.
    Node node = Node::start(config).value();
    const PeerId peer = node.add_peer(argv[2]).value();

    // The node slices the message over every rail, and moves the slices off any rail that fails.
    Endpoint endpoint = node.open();
    endpoint.put({.to = peer, .portal = Portal{1}, .data = message, .timeout = 30s}).value();

    while (const auto event = endpoint.wait()) {
        if (event->kind != EventKind::put_done) continue;
        if (!event->ok())
            throw Failure{{event->error, "cannot send: " + std::string{describe(event->error)}}};
        std::cerr << "delivered " << event->length.count() << " bytes, exactly once\n";
        return 0;
    }
    return 1;
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}

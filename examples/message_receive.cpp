// Prints its address, waits for one message of up to 64 MiB, and writes it to standard output.
//
//   message_receive 'tcp(rail0,rail1)' > file
#include <iostream>
#include <railyard/railyard.hpp>
#include <vector>

using namespace railyard;

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cerr << "usage: message_receive NETWORKS > FILE\n";
        return 2;
    }
    Config config = Config::from_networks(argv[1]).value();
    config.pid = Pid::automatic;
    Node node = Node::start(config).value();

    std::vector<char> memory((64_MiB).count());
    Endpoint endpoint = node.open();  // After the memory, so that it lets go before the memory does.
    endpoint.post({.portal = Portal{1}, .memory = memory}).value();
    std::cerr << "listening at " + node.address().to_string() + "\n";

    while (const auto event = endpoint.wait()) {
        if (event->kind != EventKind::put_received) continue;
        if (!event->ok())
            throw Failure{{event->error, "cannot receive: " + std::string{describe(event->error)}}};
        std::cout.write(memory.data(), static_cast<std::streamsize>(event->length.count()));
        return std::cout.flush() ? 0 : 1;
    }
    return 1;
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}

// One node of an all-to-all exchange: mesh_node NETWORKS
//
// Prints its address, and reads a line with everybody's. Sends each of them its address, many times over,
// and prints the addresses that it was sent. Ends with its standard input.
#include <iostream>
#include <iterator>
#include <railyard/railyard.hpp>
#include <sstream>
#include <vector>

using namespace railyard;

namespace {

constexpr Portal portal{1};
constexpr std::size_t copies = 1000;

std::string message_of(const std::string& address) {
    std::string message;
    for (std::size_t copy = 0; copy < copies; ++copy) message += address;
    return message;
}

std::vector<std::string> read_words() {
    std::string line;
    std::getline(std::cin, line);
    std::istringstream words{line};
    return {std::istream_iterator<std::string>{words}, {}};
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2) return 2;
    Config config = Config::from_networks(argv[1]).value();
    config.pid = Pid::automatic;
    Node node = Node::start(config).value();
    const std::string address = node.address().to_string();
    const std::string message = message_of(address);

    std::string inbox((4_MiB).count(), '\0');
    Endpoint endpoint = node.open();
    endpoint.post({.portal = portal, .memory = inbox, .uses = Post::unlimited}).value();
    std::cout << address << '\n' << std::flush;

    const std::vector<std::string> peers = read_words();
    for (const std::string& peer : peers) {
        endpoint.put({.to = node.add_peer(peer).value(), .portal = portal, .data = message}).value();
    }
    for (std::size_t events = 0; events < 2 * peers.size(); ++events) {
        const auto event = endpoint.wait(60s);
        if (!event) throw std::runtime_error{"a message is missing"};
        if (event->error != Errc::none) throw std::runtime_error{std::string{describe(event->error)}};
        if (event->kind != EventKind::put_received) continue;
        const std::string received = inbox.substr(event->offset.count(), event->length.count());
        const std::string sender = received.substr(0, received.size() / copies);
        std::cout << (received == message_of(sender) ? sender : "damaged") << ' ';
    }
    std::cout << '\n' << std::flush;
    read_words();
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}

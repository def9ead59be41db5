// Has rpc_server count the lines of standard input.
//
//   rpc_client 'tcp(rail0,rail1)' ADDRESS < file
#include <iostream>
#include <span>
#include <sstream>

#include "rpc.hpp"

using namespace railyard;

int main(int argc, char** argv) try {
    if (argc != 3) {
        std::cerr << "usage: rpc_client NETWORKS ADDRESS < FILE\n";
        return 2;
    }
    std::string text = (std::ostringstream{} << std::cin.rdbuf()).str();
    const rpc::Request request{text.size()};

    Config config = Config::from_networks(argv[1]).value();
    config.pid = Pid::automatic;
    Node node = Node::start(config).value();
    const PeerId server = node.add_peer(argv[2]).value();

    constexpr std::uint64_t call = 1;
    Endpoint endpoint = node.open();
    endpoint
        .post({.portal = rpc::bulk_portal,
               .match_bits = call,
               .from = server,
               .memory = text,
               .access = Access::get})
        .value();
    endpoint.post({.portal = rpc::reply_portal, .match_bits = call, .from = server}).value();
    endpoint
        .put(
            {.to = server, .portal = rpc::request_portal, .match_bits = call, .data = std::span{&request, 1}})
        .value();

    Errc error = Errc::timed_out;
    while (const auto event = endpoint.wait(30s)) {
        if (event->error != Errc::none) {
            error = event->error;
            break;
        }
        if (event->kind != EventKind::put_received) continue;
        if (event->header_data == rpc::refused)
            throw Failure{{Errc::no_resources, "the server refused the call"}};
        std::cout << event->header_data << '\n';
        return 0;
    }
    throw Failure{{error, "the call failed: " + std::string{describe(error)}}};
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}

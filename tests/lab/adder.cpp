// Fetch-and-adds on one word.
//
//   adder NETWORKS           Prints its address, and owns the word until its standard input ends. Then prints
//                            the word, and how many copies of requests it has refused to carry out again.
//   adder NETWORKS ADDRESS   For each number that it reads: adds 1 that often, and prints the old values.
//
// NETWORKS may also be the full path of a configuration.
#include <atomic>
#include <iostream>
#include <railyard/railyard.hpp>

using namespace railyard;

namespace {

constexpr Portal portal{1};
constexpr unsigned in_flight = 16;

void own(Node& node) {
    std::uint64_t word = 0;
    Endpoint endpoint = node.open();
    endpoint
        .post({.portal = portal,
               .memory = std::span{&word, 1},
               .access = Access::atomic,
               .uses = Post::unlimited,
               .quiet = true})
        .value();
    std::cout << node.address().to_string() << '\n' << std::flush;
    std::cin.get();
    std::cout << std::atomic_ref{word}.load() << ' ' << node.status().counters.duplicates_dropped << '\n';
}

void add(Endpoint& endpoint, const PeerId& owner, unsigned times) {
    for (unsigned submitted = 0, done = 0; done < times; ++done) {
        for (; submitted < std::min(times, done + in_flight); ++submitted)
            endpoint.atomic({.to = owner, .portal = portal, .operand = AtomicValue::u64(1), .timeout = 40s})
                .value();
        const auto event = endpoint.wait();
        if (!event || !event->ok()) throw Failure{{event ? event->error : Errc::shut_down}};
        std::cout << event->old_value.as_u64() << ' ';
    }
    std::cout << '\n' << std::flush;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2 && argc != 3) return 2;
    Config config = (argv[1][0] == '/' ? Config::from_file(argv[1]) : Config::from_networks(argv[1])).value();
    config.pid = Pid::automatic;
    config.spin = {};  // Nine nodes share a few cores.
    Node node = Node::start(config).value();
    if (argc == 2) {
        own(node);
        return 0;
    }
    const PeerId owner = node.add_peer(argv[2]).value();
    Endpoint endpoint = node.open();
    for (unsigned times = 0; std::cin >> times;) add(endpoint, owner, times);
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}

// Adds up the squares of 1 to 8 over a tree of eight processes, with a counter and a triggered atomic in
// each.
//
//   tree_reduce 'tcp(rail0,rail1)'
//
// Rank r starts ranks 2r + 1 and 2r + 2, as `tree_reduce NETWORKS RANK PARENT`. Each adds its subtree's sum
// to its parent's word. A node passes its sum on by itself, as soon as the last part of it is in.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <iostream>
#include <railyard/railyard.hpp>
#include <system_error>

using namespace railyard;

namespace {

constexpr unsigned ranks = 8;
constexpr Portal portal{1};
constexpr Duration patience = 60s;

void start_child(char** argv, unsigned rank, std::string parent) {
    std::string number = std::to_string(rank);
    const std::array<char*, 5> arguments{argv[0], argv[1], number.data(), parent.data(), nullptr};
    if (const int error = posix_spawn(nullptr, "/proc/self/exe", nullptr, nullptr, arguments.data(), environ))
        throw std::system_error{error, std::generic_category(), "cannot start rank " + number};
}

bool children_succeed() {
    bool all = true;
    for (int status = 0; wait(&status) > 0;) all = all && status == 0;
    return all;
}

void await(Endpoint& endpoint, Ticket ticket) {
    auto event = endpoint.wait();
    while (event && event->ticket != ticket) event = endpoint.wait();
    if (!event || !event->ok()) throw Failure{{event ? event->error : Errc::shut_down}};
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2 && argc != 4) {
        std::cerr << "usage: tree_reduce NETWORKS\n";
        return 2;
    }
    const auto rank = static_cast<unsigned>(argc == 4 ? std::stoul(argv[2]) : 0);
    Config config = Config::from_networks(argv[1]).value();
    config.pid = Pid::automatic;
    Node node = Node::start(config).value();

    double sum = 0;
    const Counter parts = node.make_counter();
    Endpoint endpoint = node.open();
    endpoint
        .post({.portal = portal,
               .memory = std::span{&sum, 1},
               .access = Access::atomic,
               .uses = Post::unlimited,
               .quiet = true,
               .counter = parts})
        .value();

    Trigger complete{parts, 1};  // Its own part, and one from each child.
    for (const unsigned child : {2 * rank + 1, 2 * rank + 2}) {
        if (child >= ranks) break;
        start_child(argv, child, node.address().to_string());
        ++complete.threshold;
    }
    const Result<Ticket> last_step = rank == 0 ? endpoint.alarm(complete, patience)
                                               : endpoint.atomic({.to = node.add_peer(argv[3]).value(),
                                                                  .portal = portal,
                                                                  .op = AtomicOp::sum,
                                                                  .operand = AtomicValue::f64(0),
                                                                  .operand_from = std::span{&sum, 1},
                                                                  .timeout = patience,
                                                                  .trigger = complete});

    // The children may be adding theirs right now, so the word is touched only atomically.
    std::atomic_ref{sum} += (rank + 1) * (rank + 1);
    parts.add();

    await(endpoint, last_step.value());
    if (rank == 0)
        std::cout << "the sum over " << ranks << " processes is " << std::atomic_ref{sum}.load() << '\n';
    return children_succeed() ? 0 : 1;
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}

// The Railyard side of bench/rdma: PUTs between registered regions, with the driver's tally at the end.
//
//   rdma_load CONFIG SIZE                      serves one client
//   rdma_load CONFIG SIZE PEER SECONDS WIDTH   keeps WIDTH PUTs in flight
#include <cstdio>
#include <string>
#include <vector>

#include "railyard/railyard.hpp"

namespace {

using namespace railyard;

constexpr Portal portal{9};

void print_log(LogLevel level, std::string_view text) {
    if (level >= LogLevel::warning || text.find("tally:") != std::string_view::npos)
        std::printf("%.*s\n", static_cast<int>(text.size()), text.data());
}

void serve(Endpoint& endpoint, const Buffer& memory) {
    const Post post{
        .portal = portal, .memory = memory, .placement = Placement::at_its_offset, .uses = Post::unlimited};
    endpoint.post(post).value();
    std::puts("ready");
    std::fflush(stdout);
    for (auto event = endpoint.wait(); event && event->kind != EventKind::peer_ended;)
        event = endpoint.wait(30s);
}

void load(Node& node, Endpoint& endpoint, const Put& put, Duration time, unsigned width) {
    const auto await_one = [&] {
        const auto event = endpoint.wait();
        if (!event || !event->ok()) throw Failure{{Errc::system, "a PUT failed"}};
    };
    endpoint.put(put).value();  // Connects.
    await_one();

    const TimePoint start = node.now();
    std::uint64_t count = 0;
    for (; count < width; ++count) endpoint.put(put).value();
    for (; node.now() < start + time; ++count) {
        await_one();
        endpoint.put(put).value();
    }
    for (unsigned left = width; left > 0; --left) await_one();
    std::printf("puts=%lu nanoseconds=%ld\n", count, (node.now() - start).count());
}

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments{argv + 1, argv + argc};
    if (arguments.size() != 2 && arguments.size() != 5)
        throw Failure{{Errc::invalid_argument, "run bench/rdma"}};
    std::vector<std::byte> memory(std::stoul(arguments[1]), std::byte{1});
    Node node = Node::start(Config::from_toml(arguments[0]).value(),
                            {.driven_by = DrivenBy::caller, .log = print_log})
                    .value();
    const Region region = node.register_memory(memory).value();
    Endpoint endpoint = node.open();
    if (arguments.size() == 2) {
        serve(endpoint, region.all());
    } else {
        load(node, endpoint,
             {.to = node.add_peer(arguments[2]).value(), .portal = portal, .data = region.all()},
             std::chrono::seconds{std::stoi(arguments[3])}, static_cast<unsigned>(std::stoul(arguments[4])));
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "rdma_load: %s\n", error.what());
    return 1;
}

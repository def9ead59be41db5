// Counts lines for rpc_client, until SIGINT or SIGTERM. The node has no thread: it runs in this epoll loop.
//
//   rpc_server 'tcp(rail0,rail1)'
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <iostream>
#include <map>
#include <system_error>
#include <vector>

#include "rpc.hpp"

using namespace railyard;

namespace {

class Server {
public:
    explicit Server(Node& node) : endpoint_{node.open([this](const Event& event) { handle(event); })} {
        // While both request buffers are full, requests wait instead of failing.
        node.set_lazy(rpc::request_portal).value();
        for (std::uint64_t index = 0; index < requests_.size(); ++index) post_requests(index).value();
    }

private:
    static constexpr std::uint64_t max_text = (64_MiB).count();
    static constexpr std::size_t max_calls = 16;

    struct Call {
        PeerId client;  // With its incarnation, so the reply cannot reach a restarted successor.
        std::uint64_t number = 0;
        std::vector<char> text{};
    };

    /// One buffer takes request after request, until it has no room for another.
    Result<Ticket> post_requests(std::uint64_t index) {
        return endpoint_.post({.portal = rpc::request_portal,
                               .ignore_bits = UINT64_MAX,
                               .memory = requests_[index],
                               .uses = Post::unlimited,
                               .max_size = Bytes{sizeof(rpc::Request)},
                               .user = index});
    }

    void handle(const Event& event) {
        if (event.kind == EventKind::put_received && event.ok()) fetch(event);
        if (event.kind == EventKind::get_done) answer(event);
        if (event.kind == EventKind::unlinked && event.error == Errc::none) report(post_requests(event.user));
    }

    void fetch(const Event& event) {
        Call call{event.peer, event.match_bits};
        rpc::Request request;
        if (event.length != Bytes{sizeof request}) return reply(call, rpc::refused);
        std::memcpy(&request, &requests_[event.user][event.offset.count()], sizeof request);
        if (request.text_size > max_text || calls_.size() == max_calls) return reply(call, rpc::refused);

        call.text.resize(request.text_size);
        const auto ticket = endpoint_.get({.from = call.client,
                                           .portal = rpc::bulk_portal,
                                           .match_bits = call.number,
                                           .into = call.text,
                                           .timeout = 30s});
        if (!ticket) return reply(call, rpc::refused);
        calls_.emplace(*ticket, std::move(call));  // Moving a vector leaves its bytes where they are.
    }

    void answer(const Event& event) {
        const Call call = std::move(calls_.extract(event.ticket).mapped());
        reply(call,
              event.ok() ? static_cast<std::uint64_t>(std::ranges::count(call.text, '\n')) : rpc::refused);
    }

    void reply(const Call& call, std::uint64_t result) {
        report(endpoint_.put({.to = call.client,
                              .portal = rpc::reply_portal,
                              .match_bits = call.number,
                              .header_data = result}));
    }

    static void report(const Result<Ticket>& submitted) {
        if (!submitted) std::cerr << submitted.error().to_string() << '\n';
    }

    std::array<std::array<std::byte, 64>, 2> requests_{};
    std::map<Ticket, Call> calls_;
    Endpoint endpoint_;  // Last, so that it lets go of the memory above before that is destroyed.
};

int checked(int result) {
    if (result < 0) throw std::system_error{errno, std::system_category()};
    return result;
}

int stop_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    checked(sigprocmask(SIG_BLOCK, &signals, nullptr));
    return checked(signalfd(-1, &signals, SFD_CLOEXEC));
}

/// For epoll_wait. It also arms the node's descriptor, so it comes just before the sleep.
int milliseconds_to_sleep(Node& node) {
    const TimePoint deadline = node.prepare_to_sleep();
    const TimePoint now = std::chrono::steady_clock::now();
    const Duration rest = std::clamp(deadline, now, now + 60s) - now;
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(rest).count());
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cerr << "usage: rpc_server NETWORKS\n";
        return 2;
    }
    const int stop = stop_signals();
    Config config = Config::from_networks(argv[1]).value();
    config.pid = Pid::automatic;
    Node node = Node::start(config, {.driven_by = DrivenBy::caller}).value();
    Server server{node};

    const int epoll = checked(epoll_create1(EPOLL_CLOEXEC));
    for (const int descriptor : {node.descriptor(), stop}) {
        epoll_event interest{.events = EPOLLIN, .data = {.fd = descriptor}};
        checked(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &interest));
    }
    std::cerr << "listening at " + node.address().to_string() + "\n";

    for (;;) {
        node.progress();  // The handler runs in here.
        epoll_event ready{};
        if (epoll_wait(epoll, &ready, 1, milliseconds_to_sleep(node)) == 1 && ready.data.fd == stop) return 0;
    }
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}

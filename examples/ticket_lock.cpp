// A fair distributed lock, whose every holder gets a sequence number. The lock's host runs no code for it.
//
//   ticket_lock 'tcp(rail0,rail1)'                  hosts the lock, until its standard input ends
//   ticket_lock 'tcp(rail0,rail1)' ADDRESS TIMES    takes it that often, to raise a balance by GET and PUT
//
// A client that dies with a ticket holds the others up. To go on without it, release its number for it, and
// have whatever the lock guards refuse lower numbers from then on.
#include <cstddef>
#include <iostream>
#include <limits>
#include <railyard/railyard.hpp>
#include <thread>

using namespace railyard;

namespace {

constexpr Portal portal{1};

struct Shared {
    std::uint64_t next_ticket = 0;
    std::uint64_t now_serving = 0;
    std::uint64_t balance = 0;  ///< Guarded by the lock.
};

void host(Node& node) {
    Shared shared;
    Endpoint endpoint = node.open();
    endpoint
        .post({.portal = portal,
               .memory = std::span{&shared, 1},
               .access = Access::put_and_get | Access::atomic,
               .placement = Placement::at_its_offset,
               .uses = Post::unlimited,
               .quiet = true})
        .value();
    std::cerr << "listening at " + node.address().to_string() + "\n";
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    endpoint.close();  // The memory is ours again.
    std::cout << "balance " << shared.balance << '\n';
}

class Client {
public:
    Client(Node& node, const char* address) : host_{node.add_peer(address).value()}, endpoint_{node.open()} {}

    /// Gives the sequence number. No rail's failure can draw two tickets, which would stall the lock for
    /// good.
    std::uint64_t lock() {
        const std::uint64_t ticket = update(offsetof(Shared, next_ticket), AtomicOp::sum, 1);
        while (update(offsetof(Shared, now_serving), AtomicOp::read, 0) != ticket)
            std::this_thread::sleep_for(200us);
        return ticket;
    }

    void unlock(std::uint64_t ticket) {
        if (update(offsetof(Shared, now_serving), AtomicOp::compare_and_swap, ticket + 1, ticket) != ticket)
            throw std::runtime_error{"somebody else has released the lock"};
    }

    /// Two steps, so it is right only under the lock.
    std::uint64_t raise_balance() {
        const Bytes offset{offsetof(Shared, balance)};
        await(endpoint_.get(
            {.from = host_, .portal = portal, .into = std::span{&balance_, 1}, .offset = offset}));
        ++balance_;
        await(endpoint_.put(
            {.to = host_, .portal = portal, .data = std::span{&balance_, 1}, .offset = offset}));
        return balance_;
    }

private:
    /// Gives the word's old value.
    std::uint64_t update(std::size_t offset, AtomicOp op, std::uint64_t operand, std::uint64_t compare = 0) {
        return await(endpoint_.atomic({.to = host_,
                                       .portal = portal,
                                       .offset = Bytes{offset},
                                       .op = op,
                                       .operand = AtomicValue::u64(operand),
                                       .compare = AtomicValue::u64(compare)}))
            .old_value.as_u64();
    }

    Event await(const Result<Ticket>& submitted) {
        const Ticket ticket = submitted.value();
        while (const auto event = endpoint_.wait()) {
            if (event->ticket != ticket) continue;
            if (!event->ok()) throw Failure{{event->error}};
            return *event;
        }
        throw Failure{{Errc::shut_down}};
    }

    PeerId host_;
    std::uint64_t balance_ = 0;
    Endpoint endpoint_;
};

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2 && argc != 4) {
        std::cerr << "usage: ticket_lock NETWORKS [ADDRESS TIMES]\n";
        return 2;
    }
    Config config = Config::from_networks(argv[1]).value();
    config.pid = Pid::automatic;
    Node node = Node::start(config).value();
    if (argc == 2) {
        host(node);
        return 0;
    }
    Client client{node, argv[2]};
    for (int left = std::stoi(argv[3]); left > 0; --left) {
        const std::uint64_t sequence = client.lock();
        const std::uint64_t balance = client.raise_balance();
        client.unlock(sequence);
        std::cout << "sequence " << sequence << " balance " << balance << '\n';
    }
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}

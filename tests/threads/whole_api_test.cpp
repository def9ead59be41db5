// Every part of the API at once, each from threads of its own, and a stop in the middle of it all.
#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <latch>
#include <thread>

#include "railyard/railyard.hpp"
#include "services/control/client.hpp"
#include "services/control/unix_socket.hpp"
#include "services/selftest/selftest.hpp"
#include "tests/services/two_nodes.hpp"
#include "tests/support/pattern.hpp"

namespace railyard {
namespace {

using test::Octets;
using test::start_node;

/// One round of a thread's work. It throws Failure, or fails the test.
using Job = std::function<void()>;

/// Runs each job in two threads until all have done some rounds, and then `stop` in two more.
void run_until_stopped(const std::vector<Job>& jobs, const std::function<void()>& stop) {
    constexpr int rounds = 8;
    std::latch under_way{2 * std::ssize(jobs)};
    std::atomic<bool> is_stopping = false;
    std::atomic<bool> has_stopped = false;
    const auto work = [&](const Job& job) {
        for (int round = 1, rounds_after = 0; rounds_after < 2; ++round) {
            rounds_after += has_stopped ? 1 : 0;
            try {
                job();
            } catch (const Failure& failure) {
                EXPECT_TRUE(is_stopping) << failure.what();
            }
            if (round == rounds) under_way.count_down();
            std::this_thread::yield();
        }
    };
    const auto stop_in_time = [&] {
        under_way.wait();
        is_stopping = true;
        stop();
        has_stopped = true;
    };
    std::vector<std::jthread> threads;
    for (int twice = 0; twice < 2; ++twice) {
        for (const Job& job : jobs) threads.emplace_back(work, job);
        threads.emplace_back(stop_in_time);
    }
}

Event final_event(Endpoint& endpoint) {
    for (;;) {
        const auto event = endpoint.wait();
        if (!event) throw std::logic_error{"a ticket had no final event"};
        if (event->is_final()) return *event;
    }
}

Event success(Endpoint& endpoint) {
    const Event event = final_event(endpoint);
    if (!event.ok()) throw Failure{{event.error, std::string{describe(event.error)}}};
    return event;
}

class WholeApi : public testing::TestWithParam<DrivenBy> {
protected:
    static constexpr Portal sums{8};
    static constexpr Portal echoes{9};

    WholeApi() {
        adder
            .post({.portal = sums,
                   .memory = word,
                   .access = Access::atomic,
                   .uses = Post::unlimited,
                   .quiet = true})
            .value();
    }

    void put_and_get(std::size_t size) {
        const std::uint64_t name = ++last_name;
        Octets sent = test::pattern(size, name);
        Octets there(size);
        Octets back(size);
        const Region region = node.register_memory(std::as_writable_bytes(std::span{sent})).value();
        Endpoint far = target.open();
        Endpoint near = node.open();
        far.post({.portal = echoes,
                  .match_bits = name,
                  .memory = there,
                  .access = Access::put_and_get,
                  .placement = Placement::at_its_offset,
                  .uses = 2})
            .value();
        static_cast<void>(target.address());  // It is posted once the loop has answered a later call.
        const Counter counter = node.make_counter();
        near.get({.from = peer, .portal = echoes, .match_bits = name, .into = back, .trigger = {counter, 1}})
            .value();
        near.put({.to = peer, .portal = echoes, .match_bits = name, .data = region.all(), .counter = counter})
            .value();
        success(near);
        success(near);
        EXPECT_EQ(counter.successes(), 1U);
        EXPECT_TRUE(back == sent);
    }

    void add() {
        Endpoint endpoint = node.open();
        endpoint.atomic({.to = peer, .portal = sums, .operand = AtomicValue::u64(1)}).value();
        const Outcome outcome = final_event(endpoint).outcome;
        if (outcome != Outcome::not_carried_out) ++(outcome == Outcome::done ? added : perhaps_added);
    }

    void post_and_cancel() {
        Octets memory(64);
        Endpoint endpoint = node.open();
        endpoint.descriptor().value();
        node.set_lazy(echoes, ++last_name % 2 == 0).value();
        endpoint.cancel(endpoint.post({.portal = echoes, .memory = memory}).value());
        EXPECT_EQ(final_event(endpoint).kind, EventKind::unlinked);
        endpoint.alarm({shared, shared.successes() + 1}, 1h).value();
        shared.add();
        success(endpoint);
        static_cast<void>(endpoint.poll());
    }

    void ask() {
        node.add_peer(address).value();
        node.ping(peer, 1h).value();
        node.discover(peer, 1h).value();
        static_cast<void>(node.open().status_of(peer));
    }

    void watch() {
        const NodeStatus status = node.status();
        EXPECT_LE(status.peers.size(), 1U);
        EXPECT_EQ(node.address().pid, node.config().pid);
        EXPECT_EQ(node.incarnation(), incarnation);
        static_cast<void>(node.driver_reports());
        EXPECT_FALSE(node.command("lo", {"nonsense"}));
        node.progress();
        static_cast<void>(node.prepare_to_sleep());
        static_cast<void>(control::Client{socket_name}.ask("status"));
    }

    void manage() {
        Config config = node.config();
        config.transaction_timeout = 150s + 1s * (++last_name % 2);
        node.reconfigure(config).value();
        node.inject({.kind = FaultKind::delay, .delay = 1ms}).value();
        node.end_faults();
        node.drain("lo", false).value();
    }

    std::vector<Job> jobs() {
        return {[this] { put_and_get(100); },
                [this] { put_and_get(1'200'000); },
                [this] { add(); },
                [this] { post_and_cancel(); },
                [this] { ask(); },
                [this] { watch(); },
                [this] { manage(); }};
    }

    Node target = start_node(Pid::automatic);
    std::array<std::uint64_t, 1> word{};
    Endpoint adder = target.open();
    std::string address = target.address().to_string();

    Node node = start_node(Pid{7001}, GetParam());
    Incarnation incarnation = node.incarnation();
    PeerId peer = node.add_peer(address).value();
    Counter shared = node.make_counter();
    std::string socket_name = control::socket_name_for(Pid{7001});
    ControlSocket socket = ControlSocket::open(node, socket_name).value();

    std::atomic<std::uint64_t> last_name = 0;
    std::atomic<std::uint64_t> added = 0;
    std::atomic<std::uint64_t> perhaps_added = 0;
};

TEST_P(WholeApi, IsUsedFromManyThreadsWhileTheNodeStops) {
    run_until_stopped(jobs(), [&] { node.stop(); });
    adder.close();
    EXPECT_GT(added, 0U);
    EXPECT_THAT(word[0], testing::AllOf(testing::Ge(added.load()), testing::Le(added + perhaps_added)));
}

TEST_P(WholeApi, IsUsedFromManyThreadsWhileBothEndsStop) {
    std::atomic<int> stoppers = 0;
    run_until_stopped(jobs(), [&] { (++stoppers == 1 ? target : node).stop(); });
    target.stop();
    EXPECT_THAT(word[0], testing::AllOf(testing::Ge(added.load()), testing::Le(added + perhaps_added)));
}

INSTANTIATE_TEST_SUITE_P(EitherDriver, WholeApi, testing::Values(DrivenBy::own_thread, DrivenBy::caller),
                         [](const auto& which) {
                             return which.param == DrivenBy::caller ? "ByCaller" : "ByItsThread";
                         });

void read_all(Stream& stream, const Octets& expected) {
    Octets read(expected.size() + 1);
    auto room = std::as_writable_bytes(std::span{read});
    while (const std::size_t count = stream.read(room).value()) room = room.subspan(count);
    read.resize(read.size() - room.size());
    EXPECT_TRUE(read == expected);
}

/// One thread writes, one reads, and one looks on.
void exchange(Stream& stream, const Octets& data) {
    auto writer = std::async(std::launch::async, [&] {
        stream.write(std::as_bytes(std::span{data})).value();
        stream.finish();
    });
    auto reader = std::async(std::launch::async, [&] { read_all(stream, data); });
    EXPECT_LE(stream.progress().delivered.count(), data.size());
    static_cast<void>(stream.failure());
    writer.get();
    reader.get();
    stream.close().value();
}

TEST(Services, AreUsedFromManyThreadsWhileBothEndsStop) {
    Node server = start_node(Pid::automatic);
    Node client = start_node(Pid::automatic);
    const PeerId peer = client.add_peer(server.address()).value();
    const auto responder = selftest::Server::start(server).value();
    const Octets data = test::pattern(200'000);
    std::atomic<std::uint16_t> last_service = 0;
    const auto with_stream = [&](const std::function<void(Stream&)>& near,
                                 const std::function<void(Stream&)>& far) {
        const StreamOptions options{.service = ++last_service, .window = 64_KiB};
        StreamListener listener = StreamListener::listen(server, options).value();
        auto accepting = std::async(std::launch::async, [&] {
            Stream stream = listener.accept().value();
            far(stream);
        });
        {
            Stream stream = Stream::connect(client, peer, options).value();
            near(stream);
        }
        accepting.get();
    };
    const auto duplex = [&](Stream& stream) { exchange(stream, data); };
    const auto read_in_vain = [](Stream& stream) { EXPECT_FALSE(stream.peek()); };
    const auto abort_a_reader = [&](Stream& stream) {
        const std::jthread reader{[&] { read_in_vain(stream); }};
        stream.abort("a test");
    };
    const auto measure = [&] {
        const selftest::Plan plan{
            .kind = selftest::Kind::write, .size = 4_KiB, .duration = 5ms, .concurrency = 4, .timeout = 1h};
        selftest::run(client, peer, plan).value();
    };
    std::atomic<int> stoppers = 0;
    run_until_stopped(
        {[&] { with_stream(duplex, duplex); }, [&] { with_stream(abort_a_reader, read_in_vain); }, measure},
        [&] { (++stoppers == 1 ? server : client).stop(); });
}

}  // namespace
}  // namespace railyard

// The API from many threads, on real sockets. These also run under ThreadSanitizer.
#include <gtest/gtest.h>
#include <poll.h>

#include <atomic>
#include <future>
#include <latch>
#include <set>
#include <thread>

#include "railyard/node.hpp"
#include "tests/support/network.hpp"

namespace railyard {
namespace {

constexpr Portal portal{7};

/// Before main, since ThreadSanitizer starts a thread of its own with the first of ours.
const bool is_private = (test::enter_private_network(), true);

Node start(DrivenBy driven_by = DrivenBy::own_thread) {
    Config config = Config::from_networks("tcp(lo)").value();
    config.pid = Pid::automatic;
    config.spin = 0us;  // So that every hand-over risks a lost wake-up.
    return Node::start(config, {.driven_by = driven_by}).value();
}

Event next(Endpoint& endpoint) { return endpoint.wait().value_or(Event{.outcome = Outcome::unknown}); }

void in_threads(int count, const std::function<void(std::uint64_t)>& work) {
    std::vector<std::jthread> threads(static_cast<std::size_t>(count));
    for (std::size_t index = 0; index < threads.size(); ++index) threads[index] = std::jthread{work, index};
}

/// Takes any number of PUTs, and notes their header data.
struct Sink {
    explicit Sink(Node& node)
        : endpoint{node.open([this](const Event& event) {
              if (event.kind == EventKind::put_received && event.ok()) seen.insert(event.header_data);
          })} {
        endpoint
            .post({.portal = portal,
                   .memory = memory,
                   .placement = Placement::at_its_offset,
                   .uses = Post::unlimited})
            .value();
    }

    std::vector<std::byte> memory{1U << 20U};
    std::multiset<std::uint64_t> seen;
    Endpoint endpoint;
};

class Threads : public testing::TestWithParam<DrivenBy> {
protected:
    Node target = start();
    Sink sink{target};
    Node node = start(GetParam());
    PeerId peer = node.add_peer(target.address()).value();
};

TEST_P(Threads, EachWaitsOnAnEndpointOfItsOwn) {
    in_threads(4, [&](std::uint64_t thread) {
        Endpoint endpoint = node.open();
        for (std::uint64_t index = 0; index < 300; ++index) {
            const Ticket ticket =
                endpoint.put({.to = peer, .portal = portal, .header_data = thread * 300 + index}).value();
            const Event event = next(endpoint);
            ASSERT_TRUE(event.ok());
            ASSERT_EQ(event.ticket, ticket);
            if (index % 50 == 0) {
                ASSERT_EQ(node.status().peers.size(), 1U);
            }
        }
    });
    sink.endpoint.close();
    EXPECT_EQ(sink.seen.size(), 1200U);
    EXPECT_EQ(std::set(sink.seen.begin(), sink.seen.end()).size(), 1200U);
}

TEST_P(Threads, AllShareOneEndpointAndCancel) {
    Endpoint endpoint = node.open();
    std::mutex mutex;
    std::set<Ticket> ended;
    std::set<std::uint64_t> done;
    std::set<std::uint64_t> not_carried_out;
    in_threads(4, [&](std::uint64_t thread) {
        for (std::uint64_t index = 0; index < 300; ++index) {
            const Ticket ticket =
                endpoint.put({.to = peer, .portal = portal, .header_data = thread * 300 + index}).value();
            if (index % 3 == 0) endpoint.cancel(ticket);
            const Event event = next(endpoint);
            const std::scoped_lock lock{mutex};
            ended.insert(event.ticket);
            if (event.outcome != Outcome::unknown)
                (event.ok() ? done : not_carried_out).insert(event.header_data);
        }
    });
    sink.endpoint.close();
    EXPECT_EQ(ended.size(), 1200U);
    EXPECT_GE(done.size(), 800U);
    for (const std::uint64_t which : done) EXPECT_EQ(sink.seen.count(which), 1U);
    for (const std::uint64_t which : not_carried_out) EXPECT_EQ(sink.seen.count(which), 0U);
}

TEST_P(Threads, MemoryIsFreeOnceItsEndpointHasClosed) {
    in_threads(3, [&](std::uint64_t thread) {
        for (int round = 0; round < 20; ++round) {
            std::vector<std::byte> memory(300'000);
            const Region region = node.register_memory(memory).value();
            std::atomic<int> finals = 0;
            Endpoint endpoint = node.open([&](const Event& event) { finals += event.is_final() ? 1 : 0; });
            for (int put = 0; put < 4; ++put) {
                endpoint.put({.to = peer, .portal = portal, .data = region.all(), .offset = 300_KiB * thread})
                    .value();
            }
            endpoint.close();
            ASSERT_EQ(finals, 4);
        }
    });
}

TEST_P(Threads, StoppingEndsWorkInFlightAndReleasesWaiters) {
    std::latch busy{3};
    const std::jthread stopper{[&] {
        busy.wait();
        node.stop();
    }};
    in_threads(3, [&](std::uint64_t) {
        Endpoint endpoint = node.open();
        int pending = 0;
        const auto submit = [&] { pending += endpoint.put({.to = peer, .portal = portal}) ? 1 : 0; };
        for (int put = 0; put < 16; ++put) submit();
        for (int taken = 1; endpoint.wait(); ++taken) {
            --pending;
            submit();
            if (taken == 100) busy.count_down();
        }
        EXPECT_EQ(pending, 0);
        EXPECT_EQ(endpoint.put({.to = peer, .portal = portal}).error().code, Errc::shut_down);
    });
}

INSTANTIATE_TEST_SUITE_P(Driven, Threads, testing::Values(DrivenBy::own_thread, DrivenBy::caller),
                         [](const auto& which) {
                             return which.param == DrivenBy::caller ? "ByCaller" : "ByItsThread";
                         });

TEST(Loop, AQueuesDescriptorIsReadableWhileItHasEvents) {
    Node node = start();
    Endpoint endpoint = node.open();
    pollfd readable{endpoint.descriptor().value(), POLLIN, 0};
    EXPECT_EQ(poll(&readable, 1, 0), 0);
    endpoint.alarm(0s, 42).value();
    ASSERT_EQ(poll(&readable, 1, -1), 1);
    EXPECT_EQ(endpoint.poll().value_or(Event{}).user, 42U);
    EXPECT_EQ(poll(&readable, 1, 0), 0);
}

TEST(Loop, AnotherThreadsSubmissionWakesTheCallersOwnLoop) {
    Node node = start(DrivenBy::caller);
    int rung = 0;
    Endpoint endpoint = node.open([&](const Event&) { ++rung; });
    while (node.prepare_to_sleep() != TimePoint::max()) node.progress();
    const std::jthread submitter{[&] { endpoint.alarm(0s).value(); }};
    pollfd readable{node.descriptor(), POLLIN, 0};
    ASSERT_EQ(poll(&readable, 1, -1), 1);
    while (rung == 0) node.progress();
    EXPECT_EQ(rung, 1);
}

TEST(Loop, AHandlerMayStopItsNode) {
    Node node = start();
    Endpoint waiting = node.open();
    waiting.alarm(1h).value();
    Endpoint stopping = node.open([&](const Event&) { node.stop(); });
    stopping.alarm(0s).value();
    EXPECT_EQ(next(waiting).error, Errc::shut_down);
}

TEST(Loop, AnEndpointSaysWhetherItIsClosed) {
    Node node = start();
    Endpoint first = node.open({});
    const Endpoint second = node.open();
    first.close();
    EXPECT_TRUE(first.is_closed());
    EXPECT_FALSE(second.is_closed());
    node.stop();
    EXPECT_TRUE(second.is_closed());
    EXPECT_TRUE(node.open().is_closed());
}

TEST(Loop, AHandlerMayDestroyItsOwnEndpoint) {
    Node node = start();
    std::vector<std::byte> memory(64);
    std::promise<void> destroyed;
    std::unique_ptr<Endpoint> endpoint;
    int events = 0;
    endpoint = std::make_unique<Endpoint>(node.open([&](const Event&) {
        ++events;
        endpoint.reset();
        destroyed.set_value();
    }));
    endpoint->post({.portal = portal, .memory = memory, .uses = 2}).value();
    Endpoint other = node.open();
    const PeerId self{Nid::loopback()};
    other.put({.to = self, .portal = portal}).value();
    EXPECT_TRUE(next(other).ok());
    destroyed.get_future().wait();

    other.put({.to = self, .portal = portal}).value();
    EXPECT_EQ(next(other).error, Errc::no_match);
    EXPECT_EQ(events, 1);
}

TEST(Closing, IsNotHeldUpByAHandlerThatAlwaysHasAnotherEvent) {
    Node node = Node::start({}, {.driven_by = DrivenBy::caller}).value();
    const Put hopeless{.to = {Nid::parse("198.18.0.2@tcp").value(), Pid::lustre}, .portal = Portal{1}};
    int left = 1000;
    Endpoint busy = node.open([&](const Event&) {
        if (--left > 0) std::ignore = busy.put(hopeless);
    });
    busy.put(hopeless).value();

    node.open().close();

    EXPECT_GT(std::exchange(left, 0), 900);
}

}  // namespace
}  // namespace railyard

// The limits between nodes, in the simulation.
#include <algorithm>
#include <map>

#include "tests/engine/put_frame.hpp"
#include "tests/engine/scenario.hpp"

namespace railyard::sim {
namespace {

TEST(Bounds, APeerThatComesThroughOneGatewayTooManyLosesTheStalest) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host();
    const PeerId remote{Nid::parse("198.18.1.1@tcp1").value(), Pid::lustre};
    const auto gateway = [&](unsigned number) { return sim.rail(0).nid_of(10 + number); };
    const auto hear_through = [&](unsigned number) {
        a.port(0).interface()->deliver_late(
            put_frame(remote, {gateway(number), Pid::lustre}, a.id(), a.id(), 8));
        sim.run_for(100us);
    };
    for (unsigned number = 0; number < 192; ++number) hear_through(number);
    hear_through(0);
    hear_through(192);

    // The status shows a path only once a route names its gateway. One that was dropped then starts anew.
    Config config = a.config();
    for (const unsigned number : {0U, 1U, 2U, 192U})
        config.routes.push_back({.net = "tcp1", .gateway = gateway(number).to_string()});
    ASSERT_TRUE(a.reconfigure(config));
    sim.run_for(1ms);
    std::map<Nid, Bytes> received;
    for (const PeerStatus& peer : a.status().peers) {
        for (const PathStatus& path : peer.paths) {
            if (path.remote == remote.nid && path.gateway) received[*path.gateway] = path.received;
        }
    }
    EXPECT_EQ(received, (std::map<Nid, Bytes>{
                            {gateway(0), 16_B}, {gateway(1), 0_B}, {gateway(2), 8_B}, {gateway(192), 8_B}}));
    a.stop();
}

TEST(Bounds, ARouterDropsWhatComesAfter65536UnreadMessages) {
    Scenario sim{{.rails = {{.net = {wire::tcp_type, 0}}, {.net = {wire::tcp_type, 1}}}}};
    Host& router = sim.add_router({.config = {.forwarding = true, .large_router_buffers = 2}});
    const Host& a = sim.add_host({.rails = {0}});
    Host& stopped = sim.add_host({.rails = {1}});
    stopped.freeze();
    const auto frame = put_frame(a.id(), a.id(), router.id(0), stopped.id(), 8192);
    using Counts = std::pair<std::uint64_t, std::uint64_t>;
    const auto waiting_and_dropped_after = [&](int messages) {
        while (messages-- > 0) router.port(0).interface()->deliver_late(frame);
        sim.run_for(1ms);
        const RouterStatus status = router.status().router;
        return Counts{status.waiting, status.messages_dropped};
    };

    EXPECT_EQ(waiting_and_dropped_after(1), Counts(0, 0));  // It takes the destination's share.
    EXPECT_EQ(waiting_and_dropped_after(65536), Counts(65536, 0));
    EXPECT_EQ(waiting_and_dropped_after(5), Counts(65536, 5));
    router.stop();
}

TEST(Bounds, ANodeStarts4096InterfacesInItsLifeAndThenKeepsWhatItHas) {
    Scenario sim;
    Host& a = sim.add_host();
    Config with_one_rail = a.config();
    with_one_rail.nets[0].interfaces.pop_back();
    constexpr int at_the_start = 3;  // With that of the `lo` net.
    for (int started = at_the_start; started < 4096; ++started) {
        ASSERT_TRUE(a.reconfigure(with_one_rail));
        ASSERT_TRUE(a.reconfigure(a.config())) << started;
    }
    ASSERT_TRUE(a.reconfigure(with_one_rail));
    const Result<void> refused = a.reconfigure(a.config());
    ASSERT_FALSE(refused);
    EXPECT_EQ(refused.error().code, Errc::no_resources);
    EXPECT_EQ(a.node().address().nids, std::vector{a.id(0).nid});
    EXPECT_TRUE(sim.await(Scenario::send(a, sim.add_host())).ok());
}

TEST(Bounds, RequestsBeyondTheWindowWaitInTheQueue) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host({.limits = {.window = 64}});
    sim.acquaint(a, b);
    b.post({.size = 1_MiB, .uses = Post::unlimited});
    const std::uint64_t before = a.statistics().sent(Kind::put);
    b.freeze();
    for (int count = 0; count < 100; ++count) a.put(b, {.size = 8_B, .is_sure = true});
    sim.run_for(50ms);
    EXPECT_EQ(a.statistics().sent(Kind::put) - before, 64U * 3 / 4);
    b.thaw();
    sim.settle();
}

TEST(Bounds, TransfersBeyondThePeersPlacesWaitInTheQueue) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host({.limits = {.transfers_per_peer = 1}});
    sim.acquaint(a, b);
    b.post({.size = 6_MiB, .uses = 3});
    const std::uint64_t before = a.statistics().sent(Kind::open_put);
    const Operation& first = a.put(b, {.size = 2_MiB, .is_sure = true});
    for (int count = 0; count < 2; ++count) a.put(b, {.size = 2_MiB, .is_sure = true});
    const Bytes placed = b.statistics().placed;
    sim.run_until([&] { return b.statistics().placed > placed + 512_KiB; });
    EXPECT_FALSE(first.is_done());
    EXPECT_EQ(a.statistics().sent(Kind::open_put) - before, 1U);
    sim.settle();
    EXPECT_EQ(b.counters().deferred, 0U);
}

TEST(Bounds, RequestsBeyondWhatOnePeerMayHaveServedWaitAtThePeer) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host({.limits = {.deliveries_per_peer = 2}});
    b.post({.size = 8_KiB, .placement = Placement::at_its_offset, .uses = Post::unlimited});
    for (int count = 0; count < 20; ++count) a.get(b, {.size = 8_KiB, .is_sure = true});
    sim.settle();
    EXPECT_GT(b.counters().deferred, 0U);
}

TEST(Bounds, AFullTableOfPeersRefusesNewDestinationsAndKeepsItsOwn) {
    Scenario sim;
    Host& a = sim.add_host({.limits = {.peers = 1}});
    Host& b = sim.add_host();
    Host& c = sim.add_host();
    sim.acquaint(a, b);
    sim.run_for(3s);
    EXPECT_EQ(a.node().ping(c.id(), 1s).error().code, Errc::no_resources);
    EXPECT_EQ(sim.await(c.put(a, {.timeout = 1s})).error, Errc::timed_out);
    EXPECT_TRUE(sim.await(Scenario::send(a, b)).ok());
}

TEST(Bounds, AFullTableOfPeersForgetsAnIdlePlainOne) {
    Scenario sim;
    Host& server = sim.add_host({.limits = {.peers = 1}});
    Host& plain = sim.add_host({.config = {.extensions = false}});
    Host& late = sim.add_host();
    sim.acquaint(plain, server);
    EXPECT_TRUE(sim.await(Scenario::send(late, server)).ok());
}

/// Its pushes count from 1 again, as if they were old ones.
TEST(Bounds, APlainPeerThatRestartsAtOnceIsBelievedOnceItHasBeenAsked) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host({.config = {.extensions = false}});
    sim.acquaint(b, a);
    b.port(1).renumber(102);
    sim.run_for(100ms);
    b.kill();
    b.port(1).renumber(103);
    b.start();
    sim.await(Scenario::send(b, a));
    sim.run_for(200ms);

    const NodeStatus status = a.status();
    EXPECT_EQ(status.peers.at(0).address.nids, (std::vector{b.id(0).nid, b.id(1).nid}));
}

}  // namespace
}  // namespace railyard::sim

// Peers that end, and the nodes that take their places.
#include "tests/engine/scenario.hpp"

namespace railyard::sim {
namespace {

TEST(Restart, APeerThatRefusesForASecondHasEnded) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const Operation& put = Scenario::send(a, b, 8_MiB);
    sim.run_until_half_received(a, b);

    b.kill();
    sim.run_for(900ms);
    EXPECT_EQ(put.ending(), "pending");
    sim.run_for(600ms);

    EXPECT_EQ(put.ending(), unknown(Errc::peer_refused));
    EXPECT_EQ(a.life().peer_ends.size(), 1U);
}

TEST(Restart, ANidThatALateInterfaceWillReachHasNotRefused) {
    Scenario sim;
    Host& a = sim.add_host({.config = {.wait_for_interfaces = true}, .is_started = false});
    Host& b = sim.add_host({.config = {.multi_rail = false}});  // Nothing listens on its second NID.
    a.port(0).set_present(false);
    a.start();
    a.node().add_peer(b.home_address()).value();
    const Operation& put = Scenario::send(a, b);
    sim.run_for(3s);
    a.port(0).set_present(true);
    sim.await(put);

    EXPECT_EQ(put.ending(), "done");
}

TEST(Restart, APeerThatStartsAMomentLateIsWaitedFor) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host({.is_started = false});
    const Operation& put = a.put(b);
    sim.run_for(500ms);

    b.start();
    b.post();

    EXPECT_TRUE(sim.await(put).ok());
}

TEST(Restart, AnAnswerNeverReachesARestartedSuccessor) {
    Scenario sim;
    Host& client = sim.add_host();
    Host& server = sim.add_host();
    const Operation& request = Scenario::send(client, server);
    sim.settle();
    const PeerId asker = request.target_events.at(0).peer;

    client.kill();
    client.start();
    const Posted& successors = client.post({.size = 64_KiB, .uses = Post::unlimited});
    const Operation& before_it_knows = server.put(client, {.peer = asker});
    sim.settle();
    const Operation& after_it_knows = server.put(client, {.peer = asker});
    const Operation& to_whoever_runs = server.put(client);
    sim.settle();

    EXPECT_EQ(before_it_knows.final_event.error, Errc::peer_restarted);
    EXPECT_EQ(after_it_knows.final_event.outcome, Outcome::not_carried_out);
    EXPECT_EQ(to_whoever_runs.ending(), "done");
    EXPECT_EQ(successors.events.size(), 1U);
}

TEST(Restart, ASuccessorThatIsFoundByANewNidInheritsTheOldOnes) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    sim.rail(0).blackhole(Hole::loses);
    b.port(1).blackhole(Hole::loses);
    b.kill();
    b.port(1).renumber(102);
    b.start();
    b.post();
    sim.rail(1).repair();
    EXPECT_TRUE(sim.await(a.put(b, {.peer = b.id(1)})).ok());

    sim.rail(0).repair();
    b.post();
    a.put(b, {.timeout = 5s, .peer = b.id(0)});
    sim.settle();

    EXPECT_TRUE(sim.await(Scenario::send(a, b)).ok());
    EXPECT_EQ(a.path(b, 0).state, PathState::up);
}

TEST(Restart, ADialOnlySuccessorIsWelcomeByAPathThatThePeerWouldNotChoose) {
    Scenario sim;
    Host& client = sim.add_host({.config = {.discovery = false, .dial_only = true}});
    Host& server = sim.add_host();
    server.post({.size = 8_KiB, .uses = 2});
    sim.await(client.put(server, {.peer = server.id(1)}));

    client.kill();
    client.start();

    EXPECT_TRUE(sim.await(client.put(server, {.peer = server.id(0)})).ok());
}

TEST(Restart, ADialOnlySuccessorIsWelcomeByAConfiguredNidThatItsPredecessorLacked) {
    Scenario sim;
    Host& client =
        sim.add_host({.config = {.discovery = false, .dial_only = true, .wait_for_interfaces = true},
                      .is_started = false});
    Host& server = sim.add_host();
    server.node().add_peer(client.home_address()).value();
    server.post({.size = 8_KiB, .uses = 2});
    client.port(0).set_present(false);
    client.start();
    sim.await(client.put(server, {.peer = server.id(1)}));

    client.kill();
    client.port(0).set_present(true);
    client.start();

    EXPECT_TRUE(sim.await(client.put(server, {.peer = server.id(0)})).ok());
}

TEST(Restart, APeerThatIsForgottenIsDialledNoMore) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host({.driver = {.room = 2}, .limits = {.hold_time = 20s}});
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    sim.rail(0).blackhole();
    a.port(0).break_links();
    sim.run_for(30s);
    ASSERT_TRUE(a.status().peers.empty());
    const std::uint64_t dials = a.statistics().dials;

    sim.run_for(60s);

    EXPECT_EQ(a.statistics().dials, dials);
}

TEST(Restart, AStaleRequestIsNotCarriedOutByTheSuccessor) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    Trap& stale = a.hold(Kind::put);
    a.put(b);
    sim.run_for(1ms);
    b.kill();
    b.start();
    const Posted& successors = b.post();
    sim.acquaint(a, b);

    stale.release();
    sim.run_for(10ms);

    EXPECT_TRUE(successors.events.empty());
    EXPECT_EQ(a.life().peer_ends.size(), 1U);
}

TEST(Restart, MereSilenceEndsNothingWithinTheHoldTime) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    sim.rail(0).blackhole(Hole::loses);
    sim.rail(1).blackhole(Hole::loses);
    b.post();
    const Operation& put = a.put(b, {.timeout = 179s});

    sim.run_for(170s);
    sim.rail(0).repair();

    EXPECT_TRUE(sim.await(put).ok());
    EXPECT_TRUE(a.life().peer_ends.empty() && b.life().peer_ends.empty());
}

TEST(Restart, PeersThatWereIdleForLongerThanTheHoldTimeGoOn) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host({.limits = {.hold_time = 20s}});
    sim.acquaint(a, b);

    for (const Duration idle : {15s, 30s, 200s, 500s}) {
        sim.run_for(idle);
        EXPECT_TRUE(sim.await(Scenario::send(a, b)).ok()) << in_ms(idle);
    }
}

TEST(Restart, ANidThatIsOnlyListedDoesNotKeepASuccessorOut) {
    Scenario sim;
    Host& a = sim.add_host({.config = {.multi_rail = false}});
    Host& b = sim.add_host();
    b.port(0).renumber(102);
    sim.acquaint(b, a);

    b.kill();
    b.port(0).renumber(b.number());
    b.start();

    EXPECT_TRUE(sim.await(Scenario::send(b, a)).ok());
}

TEST(Restart, ASuccessorUnderAFormerNameIsFoundAfterTheHoldTime) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host({.limits = {.hold_time = 10s}});
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    b.port(0).renumber(102);
    sim.run_for(1s);

    b.kill();
    b.port(0).renumber(b.number());
    b.start();
    sim.run_for(1s);

    EXPECT_TRUE(sim.await(Scenario::send(a, b)).ok());
}

TEST(Restart, ASuccessorUnderAFormerNameDoesNotKeepItsPredecessorAlive) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    a.port(0).renumber(101);
    sim.run_for(1s);
    a.drop(Kind::progress, Trap::all);
    a.drop(Kind::probe_reply, Trap::all);
    sim.await(Scenario::fetch(a, b));  // b keeps the range until it hears that a has it.

    a.kill();
    a.driver().end_mischief();
    a.port(0).renumber(a.number());
    a.start();

    sim.run_until([&] { return !b.life().peer_ends.empty(); }, 200s);
}

TEST(Restart, EndsThatBothMoveMeetAgainAfterTheHoldTime) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host({.limits = {.hold_time = 10s}});
    Host& b = sim.add_host({.limits = {.hold_time = 10s}});
    sim.acquaint(a, b);

    a.port(0).renumber(101);
    b.port(0).renumber(102);

    EXPECT_TRUE(sim.await(Scenario::send(a, b)).ok());
}

TEST(Restart, NewWorkDoesNotEndAPeerThatWasMerelyIdleUnderAFormerName) {
    Scenario sim{{.rails = {{}}}};
    Host& a = sim.add_host({.limits = {.hold_time = 10s}});
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    b.port(0).renumber(102);
    sim.run_for(4s);
    b.freeze();
    sim.run_for(4s);
    const Operation& put = Scenario::send(a, b);

    sim.run_for(8s);
    b.thaw();

    EXPECT_TRUE(sim.await(put).ok());
}

TEST(Restart, OneNidThatRefusesIsNoEndWhileTheWayToAnotherIsNewAndSilent) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    sim.rail(0).blackhole(Hole::holds);
    a.port(0).renumber(101);
    Config without_rail1 = b.config();
    without_rail1.nets[0].interfaces.pop_back();
    ASSERT_TRUE(b.reconfigure(without_rail1));
    const Operation& put = Scenario::send(a, b);

    sim.run_for(8s);
    sim.rail(0).repair();

    EXPECT_TRUE(sim.await(put).ok());
}

}  // namespace
}  // namespace railyard::sim

// Who is who: discovery, and peers without the extensions.
#include <algorithm>

#include "tests/engine/scenario.hpp"
#include "tests/sim/flow.hpp"

namespace railyard::sim {
namespace {

/// The NIDs that a host believes its only peer to have.
std::vector<Nid> known_nids(const Host& host) {
    const NodeStatus status = host.status();
    EXPECT_EQ(status.peers.size(), 1U);
    return status.peers.empty() ? std::vector<Nid>{} : status.peers[0].address.nids;
}

TEST(Discovery, APingGivesThePeersNidsAndTeachesItNothing) {
    Scenario sim{{.rails = {{}, {}, {}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host({.config = {.pid = Pid{7002}}});
    b.port(2).set_carrier(false);

    const PingReply reply = a.node().ping(b.id(1), 1s).value();

    EXPECT_EQ(reply.address, b.home_address());
    EXPECT_EQ(reply.down, std::vector{b.port(2).nid()});
    EXPECT_EQ(reply.incarnation, b.life().incarnation);
    EXPECT_TRUE(reply.multi_rail);
    EXPECT_EQ(a.statistics().sent(Kind::push), 0U);
}

TEST(Discovery, APingThatGetsNoAnswerSaysWhy) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& stopped = sim.add_host();
    const Host& absent = sim.add_host({.is_started = false});
    stopped.freeze();

    EXPECT_EQ(a.node().ping(stopped.id(), 3s).error().code, Errc::timed_out);
    EXPECT_EQ(a.node().ping(absent.id(), 3s).error().code, Errc::peer_refused);
}

TEST(Discovery, APushTellsThePeerOfAllNids) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();

    EXPECT_EQ(a.node().discover(b.id(1), 1s).value().address, b.home_address());

    EXPECT_EQ(known_nids(a), b.home_address().nids);
    EXPECT_EQ(known_nids(b), a.home_address().nids);
}

TEST(Discovery, CrossedPushesMakeOneAssociation) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Trap& from_a = a.hold(Kind::push);
    Trap& from_b = b.hold(Kind::push);
    const Operation& there = Scenario::send(a, b);
    const Operation& back = Scenario::send(b, a);
    sim.run_until([&] { return from_a.caught() == 1 && from_b.caught() == 1; });

    from_a.release();
    from_b.release();
    sim.run_for(5ms);

    EXPECT_EQ(there.ending(), "done");
    EXPECT_EQ(back.ending(), "done");
    EXPECT_EQ(known_nids(a), b.home_address().nids);
    EXPECT_TRUE(a.life().peer_ends.empty() && b.life().peer_ends.empty());
}

TEST(Discovery, HandshakesThatKeepCrossingStillEnd) {
    Scenario sim{{.rails = {{.delay = 20ms}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Trap& stale_from_a = a.repeat(Kind::push);
    Trap& stale_from_b = b.repeat(Kind::push);
    Trap& welcomes_from_a = a.drop(Kind::welcome, Trap::all);
    Trap& welcomes_from_b = b.drop(Kind::welcome, Trap::all);
    a.put(b, {.timeout = 300ms});
    b.put(a, {.timeout = 300ms});
    sim.run_for(12s);  // Both have forgotten their tags.
    const Operation& there = Scenario::send(a, b);
    const Operation& back = Scenario::send(b, a);
    sim.run_for(300ms);

    for (Trap* trap : {&stale_from_a, &stale_from_b, &welcomes_from_a, &welcomes_from_b}) trap->release();

    EXPECT_LT(in_ms(sim.await(there).ok() ? there.duration() : 1h), 1000);
    EXPECT_TRUE(sim.await(back).ok());
}

TEST(Discovery, AHandshakeThatThePeerHasForgottenIsNoEndOfThePeer) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Trap& probes = a.drop(Kind::probe, Trap::all);
    a.put(b, {.timeout = 20ms});
    sim.run_for(12s);
    probes.release();

    EXPECT_TRUE(sim.await(Scenario::send(a, b)).ok());
    EXPECT_GT(b.statistics().sent(Kind::reset), 0U);
    EXPECT_TRUE(a.life().peer_ends.empty());
}

TEST(Discovery, ACreditThatComesBackByAFormerAddressIsUsed) {
    Scenario sim{{.rails = {{}}}};
    Host& a =
        sim.add_host({.driver = {.extended_peer_credits = 1, .fence_time = 5ms, .completion_time = 5ms}});
    Host& b = sim.add_host();
    sim.acquaint(a, b);
    for (const unsigned number : {101U, 1U, 101U, 1U}) {
        Scenario::send(a, b);
        const Operation& last = Scenario::send(a, b);
        sim.run_for(200us);

        a.port(0).renumber(number);

        EXPECT_LT(in_ms(sim.await(last).ok() ? last.duration() : 1h), 100);
    }
}

TEST(Discovery, TwoNidsThatTurnOutToBeOnePeerAreMerged) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const Posted& inbox = b.post({.size = 8_KiB, .uses = 2});

    a.put(b, {.peer = b.id(0)});
    const Operation& by_second_nid = a.put(b, {.peer = b.id(1)});
    sim.settle();

    EXPECT_EQ(inbox.events.size(), 2U);
    EXPECT_EQ(by_second_nid.final_event.peer.nid, b.id(0).nid);
    EXPECT_EQ(known_nids(a), b.home_address().nids);
}

TEST(Discovery, EachStepOfTheHandshakeMayBeLost) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    const std::array lost{&a.drop(Kind::ping), &b.drop(Kind::plain_reply), &a.drop(Kind::push),
                          &b.drop(Kind::welcome)};

    EXPECT_TRUE(sim.await(Scenario::send(a, b)).ok());

    for (const Trap* trap : lost) EXPECT_EQ(trap->caught(), 1U);
}

TEST(Discovery, APeerIsReachedByItsOtherNidIfTheFirstRailIsDead) {
    Scenario sim;
    Host& b = sim.add_host();
    Host& a = sim.add_host({.config = {.peers = {{.nids = {"198.18.0.1@tcp", "198.18.1.1@tcp"}}}}});
    sim.rail(0).blackhole();

    const Operation& put = Scenario::send(a, b);
    sim.run_for(1s);

    EXPECT_EQ(put.ending(), "done");
}

TEST(Discovery, WhenItIsOffOnlyNamedNidsGetRequests) {
    Scenario sim;
    Host& a = sim.add_host({.config = {.discovery = false}});
    Host& b = sim.add_host();

    EXPECT_TRUE(sim.await(Scenario::send(a, b, 4_MiB)).ok());
    EXPECT_LT(a.port(1).sent(), 4_KiB);

    a.node().add_peer(b.home_address()).value();
    EXPECT_TRUE(sim.await(Scenario::send(a, b, 4_MiB)).ok());
    EXPECT_GT(a.port(1).sent(), 1_MiB);
}

TEST(Discovery, ADialOnlyNodeOpensAndRepairsEveryPath) {
    Scenario sim;
    Host& client = sim.add_host({.config = {.dial_only = true}});
    Host& server = sim.add_host();
    sim.acquaint(client, server);
    const Operation& answer = Scenario::send(server, client, 8_MiB);
    sim.run_until([&] { return client.statistics().placed > 2_MiB; });
    EXPECT_GT(std::min(server.port(0).sent(), server.port(1).sent()), 512_KiB);

    server.port(0).break_links();
    server.port(1).break_links();

    EXPECT_TRUE(sim.await(answer).ok());
    EXPECT_EQ(server.statistics().dials, 0U);
}

TEST(Discovery, AnInterfaceThatComesLateIsPickedUp) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host({.config = {.wait_for_interfaces = true}, .is_started = false});
    b.port(1).set_present(false);
    b.start();
    Flow flow{sim, a, b};
    EXPECT_LT(flow.run_for(50ms).mbit, 1000);

    b.port(1).set_present(true);
    flow.run_for(50ms);

    EXPECT_GT(flow.run_for(50ms).mbit, 1800);
}

TEST(Discovery, AnAddressThatChangesIsPickedUp) {
    for (const unsigned rail : {0U, 1U}) {
        Scenario sim;
        Host& a = sim.add_host();
        Host& b = sim.add_host();
        const Operation& put = Scenario::send(a, b, 24_MiB);
        sim.run_until([&] { return b.statistics().placed > 2_MiB; });
        const Bytes before = a.port(rail).sent();

        b.port(rail).renumber(102);

        EXPECT_TRUE(sim.await(put).ok());
        EXPECT_GT(a.port(rail).sent(), before + 4_MiB);
        EXPECT_EQ(a.path(b, rail).state, PathState::up);
    }
}

TEST(Discovery, AClaimToAnotherLivePeersNidTakesNoTrafficOver) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Host& claimant = sim.add_host({.is_started = false});
    claimant.port(1).renumber(b.number());
    b.port(1).renumber(b.number());       // The network goes on delivering to b.
    claimant.port(1).set_carrier(false);  // It only claims the address. To answer there would be to have it.
    claimant.start();
    sim.acquaint(a, b);
    const Posted& bait = claimant.post({.size = 4_MiB});
    const Posted& only_for_b = a.post({.from = b.id(1)});

    claimant.put(a, {.timeout = 3s});
    sim.run_for(2s);
    b.post({.size = 4_MiB});

    EXPECT_TRUE(sim.await(a.put(b, {.size = 4_MiB, .peer = b.id(1)})).ok());
    EXPECT_GT(claimant.statistics().sent(Kind::push), 0U);
    EXPECT_TRUE(bait.events.empty() && only_for_b.events.empty());
    EXPECT_TRUE(a.life().peer_ends.empty());
}

TEST(Discovery, WhatIsQueuedForAnAddressThatIsGoneIsNotSentFromTheNewOne) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host({.driver = {.room = 1, .connection = {.buffer = 16_KiB}}});
    sim.acquaint(a, b);
    const Operation& get = Scenario::fetch(a, b, 8_MiB);
    sim.run_until([&] { return a.statistics().placed > 1_MiB; });

    b.port(1).renumber(102);

    EXPECT_TRUE(sim.await(get).ok());  // The driver checks each message's source.
}

/// Whether the initiator, and the target, have the extensions.
class Plain : public testing::TestWithParam<std::pair<bool, bool>> {
public:
    Scenario sim;
    Host& a = sim.add_host(
        {.config = {.extensions = GetParam().first}, .driver = {.connection = {.buffer = 32_KiB}}});
    Host& b = sim.add_host({.config = {.extensions = GetParam().second}});
};

std::string who_is_plain(const testing::TestParamInfo<Plain::ParamType>& extensions) {
    return std::array{"Target", "Initiator", "Both"}[extensions.index];
}

INSTANTIATE_TEST_SUITE_P(Peers, Plain,
                         testing::Values(std::pair{true, false}, std::pair{false, true},
                                         std::pair{false, false}),
                         who_is_plain);

TEST_P(Plain, NeverSeesAnExtensionAndStillUsesAllRails) {
    Flow flow{sim, a, b};
    const Operation& get = Scenario::fetch(a, b, 1_MiB);
    flow.run_for(20ms);

    EXPECT_GT(flow.run_for(50ms).mbit, 1800);
    EXPECT_EQ(get.ending(), "done");
    EXPECT_EQ(a.statistics().extensions_received + b.statistics().extensions_received, 0U);
    EXPECT_FALSE(a.status().peers.at(0).exactly_once);
}

TEST_P(Plain, OnlyWhatNeverLeftIsSentAgain) {
    sim.acquaint(a, b);
    b.freeze();
    const Posted& inbox = b.post({.size = 2_MiB, .uses = Post::unlimited});
    std::vector<const Operation*> puts(16);
    for (const Operation*& put : puts) put = &a.put(b, {.size = 100_KiB, .timeout = 3s});
    sim.run_for(2ms);

    a.port(0).break_links();  // With one PUT half sent, and others queued behind it.
    sim.run_for(1ms);
    b.thaw();
    sim.settle();

    EXPECT_GT(a.statistics().never_left, 0U);
    EXPECT_EQ(std::ranges::count_if(puts, &Operation::is_done), 15);
    EXPECT_EQ(std::ranges::count(puts, Outcome::unknown, [](auto* put) { return put->final_event.outcome; }),
              1);
    EXPECT_EQ(std::ranges::count_if(inbox.events, &Event::ok), 15);
}

TEST_P(Plain, WhatIsLostOrRefusedEndsAtItsDeadline) {
    sim.acquaint(a, b);
    b.drop(Kind::plain_ack);
    b.post();

    const Operation& unacknowledged = a.put(b, {.timeout = 2s});
    const Operation& unmatched = a.put(b, {.match_bits = 404, .timeout = 2s});
    sim.settle();

    EXPECT_EQ(unacknowledged.ending(), unknown(Errc::timed_out));
    EXPECT_EQ(unmatched.ending(), unknown(Errc::timed_out));
    EXPECT_EQ(a.counters().copies_sent, 0U);
    EXPECT_EQ(a.statistics().link_resets, 0U);
}

TEST_P(Plain, APutThatAsksForNoAckIsDoneOnceSent) {
    sim.acquaint(a, b);
    const std::uint64_t acks = b.statistics().sent(Kind::plain_ack);
    const Posted& inbox = b.post();

    const Operation& put = a.put(b, {.acknowledged = false});
    sim.settle();

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(inbox.events.size(), 1U);
    EXPECT_EQ(b.statistics().sent(Kind::plain_ack), acks);
}

TEST(Discovery, CreditsInUseGoWithANidThatIsMerged) {
    Scenario sim;
    Host& a = sim.add_host({.driver = {.peer_credits = 1, .completion_time = 20ms}});
    Host& b = sim.add_host({.config = {.extensions = false, .discovery = false}});
    b.node().add_peer(a.home_address()).value();
    for (int i = 0; i < 40; ++i) Scenario::send(b, a, 64_KiB);
    sim.run_for(5ms);
    ASSERT_EQ(a.status().peers.size(), 2U);

    a.node().add_peer(b.home_address()).value();
    a.node().discover(b.id(), 1s).value();
    sim.settle();  // The driver checks the credits.

    EXPECT_EQ(known_nids(a), b.home_address().nids);
}

TEST_P(Plain, AMessageAboveTheMtuFailsAtOnce) {
    const Operation& put = Scenario::send(a, b, 1_MiB + 1_B);
    const Operation& get = Scenario::fetch(a, b, 1_MiB + 1_B);
    sim.run_for(5ms);

    EXPECT_EQ(put.ending(), not_carried_out(Errc::not_supported));
    EXPECT_EQ(get.ending(), not_carried_out(Errc::not_supported));
}

TEST(Field, TheAnswerComesFromTheOtherAddress) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Host& c = sim.add_host();
    b.node().add_peer(a.home_address()).value();
    c.node().add_peer(a.home_address()).value();
    const Posted& only_for_b = a.post({.from = b.id(0)});
    b.port(0).set_carrier(false);

    EXPECT_EQ(sim.await(c.put(a)).error, Errc::no_match);
    const Operation& put = b.put(a);
    sim.run_for(5ms);

    EXPECT_EQ(put.ending(), "done");
    EXPECT_EQ(only_for_b.events.at(0).peer.nid, b.id(0).nid);
    EXPECT_FALSE(a.statistics().heard_from.contains(b.id(0).nid));
}

TEST(Field, StoppingWhileAConnectionAttemptIsPending) {
    Scenario sim;
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    sim.rail(0).blackhole();
    const Operation& put = a.put(b);
    const Operation& get = a.get(b);
    sim.run_for(100ms);
    const TimePoint asked = sim.now();

    a.stop();

    EXPECT_LT(in_ms(sim.now() - asked), 500);
    EXPECT_EQ(put.ending(), not_carried_out(Errc::shut_down));
    EXPECT_EQ(get.ending(), not_carried_out(Errc::shut_down));
}

TEST(Field, OnePeerRestartsAgainAndAgain) {
    Scenario sim{{.rails = {{200_mbit}, {200_mbit}}}};
    Host& a = sim.add_host();
    Host& b = sim.add_host();
    Host& c = sim.add_host();
    Flow to_c{sim, a, c};
    to_c.run_for(50ms);

    for (int round = 0; round < 5; ++round) {
        b.kill();
        const Operation& in_vain = a.put(b, {.timeout = 100ms});
        EXPECT_GT(to_c.run_for(150ms).mbit, 380);
        EXPECT_TRUE(in_vain.has_ended && !in_vain.is_done());

        b.start();
        const Operation& put = Scenario::send(a, b);
        EXPECT_GT(to_c.run_for(400ms).mbit, 380);
        EXPECT_EQ(put.ending(), "done");
    }
    for (const unsigned rail : {0U, 1U}) EXPECT_EQ(a.path(c, rail).changes.size(), 1U);
}

TEST(Field, APeerFromBeforeMultiRailSeesOneNid) {
    for (const bool extensions : {true, false}) {
        Scenario sim{{.one_subnet = true}};
        Host& a = sim.add_host();
        Host& b = sim.add_host({.config = {.multi_rail = false, .extensions = extensions}});

        for (int spell = 0; spell < 3; ++spell) {
            for (int i = 0; i < 16; ++i) Scenario::send(a, b, 300_KiB);
            sim.settle();
            b.port(0).break_links();
            sim.run_for(100s);
        }

        EXPECT_EQ(b.statistics().heard_from.size(), 1U) << extensions;
        EXPECT_GT(b.statistics().placed, 14_MiB);
        EXPECT_EQ(b.port(1).sent(), 0_B);
    }
}

}  // namespace
}  // namespace railyard::sim

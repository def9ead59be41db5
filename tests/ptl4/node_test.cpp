// Two whole nodes on the software provider. tests/lab has the rails that fail, between processes.
#include <unistd.h>

#include <csignal>

#include "tests/ptl4/reports.hpp"
#include "tests/support/adding.hpp"

namespace railyard::test {

INSTANTIATE_TEST_SUITE_P(Ptl4, EitherBulk, testing::Values("direct", "staged"),
                         [](const auto& given) { return std::string{given.param}; });

namespace {

TEST_P(EitherBulk, EverySizeUpTo8MiB) { Pair{net("checksum = true"), net()}.every_size(); }

TEST_P(EitherBulk, PeersWithDifferentCreditsAgreeOnTheSmaller) {
    for (const auto& [tunables, agreed] : {std::pair{"peercredits = 4", 4}, {"credits = 1", 1}}) {
        Pair pair{net(tunables), net("credits = 256, peer_credits = 128")};
        pair.flood_both_ways();
        for (const Host* host : {&pair.a, &pair.b}) EXPECT_EQ(shown(*host, "peer_credits="), agreed);
    }
}

TEST_P(EitherBulk, AtomicsAreExact) {
    const Pair pair{net()};
    Adding adding{*pair.a.node, *pair.b.node};
    adding.run(500);
    EXPECT_TRUE(adding.ends_exactly());
}

TEST_P(EitherBulk, TheDisplaysFollowTheTraffic) {
    const Pair pair{net("", "pid = 7001"), net("", "")};
    pair.there_and_back(100 * kib, Form::span);
    await_display(pair.a, "event_queue name=completions reserved=0 total=8192");
    await_display(pair.b, "type=bulk sent=1 received=1");
    const std::string display = display_of(pair.a);
    for (const char* words :
         {"adapter id=2130706433:7001", "peer id=2130706433:9 address=2130706433@ptlf state=ready",
          "type=hello sent=", "type=put sent=1 received=0", "type=get sent=1 received=0", "alive_ms="}) {
        EXPECT_NE(display.find(words), std::string::npos) << words << display;
    }
    // The two differ while a last report is on its way.
    const auto end = std::chrono::steady_clock::now() + long_enough;
    while (shown(pair.a, "may_send=") != shown(pair.b, "held_by_peer="))
        ASSERT_LT(std::chrono::steady_clock::now(), end) << display_of(pair.a) << display_of(pair.b);
}

TEST_P(EitherBulk, AStoppedPeerThatHoldsAllCreditsStarvesNobody) {
    const Pair pair{net("credits = 2")};
    const Host stopped{'c', ptlf(), DrivenBy::caller};
    Node& sleeper = *stopped.node;
    const Octets data(8 * kib);
    Endpoint endpoint = pair.a.node->open();
    const PeerId peer = pair.a.node->add_peer(sleeper.address()).value();
    const auto put = [&] { endpoint.put({.to = peer, .portal = portal, .data = data}).value(); };
    for (put(); !endpoint.poll();) sleeper.progress();

    for (int count = 0; count < 4; ++count) put();
    await_display(pair.a, "credits=2 sends_in_flight=2");
    pair.there_and_back(100 * kib, Form::span);
}

/// A thread that did not block the signal would be given it, and end the process.
TEST_P(EitherBulk, ItsThreadsLeaveSignalsToTheProgram) {
    const Pair pair{net()};
    pair.there_and_back(100 * kib, Form::span);
    sigset_t wanted;
    sigset_t before;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, &before);
    ::kill(::getpid(), SIGUSR1);
    EXPECT_EQ(::sigwaitinfo(&wanted, nullptr), SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

struct Ptl4 : testing::Test {
    Ptl4() { enter_private_network(); }
};

std::string refusal_of(const std::string& toml) {
    const auto node = Node::start(Config::from_toml(toml).value(), {.plugin_folders = {RAILYARD_PLUGINS}});
    return node ? "it started" : node.error().to_string();
}

TEST_F(Ptl4, WhatCannotStartSaysWhy) {
    const Host first{'a', ptlf("", "")};
    for (const auto& [toml, words] :
         {std::pair{ptlf("", ""), "Portals pid 9 is in use"},
          {"[[net]]\nname = 'ptlf'\ninterfaces = ['1']", "'1', which this host does not have"}}) {
        EXPECT_NE(refusal_of(toml).find(words), std::string::npos) << refusal_of(toml);
    }
}

TEST_F(Ptl4, ItSharesADeviceAndAPickedPidWithTcpInEitherOrder) {
    const std::string tcp = "[[net]]\nname = 'tcp'\ninterfaces = ['lo']\n";
    const Pair pair{ptlf() + tcp, "[node]\npid = 'auto'\n" + tcp + "[[net]]\nname = 'ptlf'\n"};
    Flow flow{pair.a, pair.b, 48 * kib, 6};
    const auto is_up = [&](const char* interface) { return pair.a.path(interface).state == PathState::up; };
    flow.until([&] { return is_up("0") && is_up("lo"); });
    flow.finish();
}

TEST_F(Ptl4, AnAdapterKeepsItsNumberWhileAnotherHasNoAddress) {
    shell("ip link add rail0 type veth peer name rail1; ip address add 198.18.1.1/24 dev rail1");
    const Host host{
        'a', "[[net]]\nname = 'ptlf'\ninterfaces = ['0']\n[[net]]\nname = 'ptlf1'\ninterfaces = ['1']"};
    EXPECT_EQ(host.node->address().to_string(), "3323068673@ptlf1");
    shell("ip address add 198.18.0.1/24 dev rail0");
    await_display(host, "adapter id=3323068417:9");
}

TEST_F(Ptl4, ANodeWithNoPtlfNetHearsNothingOfIt) {
    Host host{'a', "[node]\npid = 'auto'\n[[net]]\nname = 'tcp'\ninterfaces = ['lo']\n"};
    EXPECT_EQ(display_of(host).find("event_queue"), std::string::npos);
    EXPECT_FALSE(host.has_logged("ptl") || host.has_logged("Portals"));
}

}  // namespace
}  // namespace railyard::test

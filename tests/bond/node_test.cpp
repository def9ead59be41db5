// A bond that Railyard runs, through the public API: its settings, what it shows, and its command.
#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sched.h>

#include <atomic>
#include <deque>
#include <thread>

#include "platform/descriptor.hpp"
#include "tests/services/two_nodes.hpp"

namespace railyard {
namespace {

using test::fails;
using testing::ElementsAre;

constexpr const char* usual_keys = "slaves = ['s0', 's1']\nprimary = 's0'\naddress = '198.18.4.1/24'\n";

Result<Node> start_bonded(const std::string& keys = usual_keys, const std::string& node = "",
                          const std::string& net = "", const NodeOptions& options = {}) {
    auto config = Config::from_toml("[[bond]]\nname = 'bond0'\n" + keys + "\n[node]\n" + node +
                                        "\n[[net]]\nname = 'tcp'\ninterfaces = ['bond0']\n" + net,
                                    "n.toml");
    if (!config) return config.error();
    return Node::start(*config, options);
}

/// One fact of each row of a kind.
std::vector<std::string> shown(const Node& node, const std::string& kind, const std::string& name) {
    std::vector<std::string> texts;
    const std::vector<DriverReport> reports = node.driver_reports();
    for (const DriverReport::Row& row : reports.at(0).rows) {
        const auto fact = std::ranges::find(row.facts, name, &DriverReport::Fact::name);
        if (row.kind == kind && fact != row.facts.end()) texts.push_back(std::get<std::string>(fact->value));
    }
    return texts;
}

void await_shown(const Node& node, const std::string& kind, const std::string& name,
                 const std::vector<std::string>& texts) {
    for (const TimePoint end = node.now() + 50s; shown(node, kind, name) != texts && node.now() < end;)
        std::this_thread::sleep_for(1ms);
    ASSERT_EQ(shown(node, kind, name), texts);
}

void enter(const std::string& host) {
    const platform::Descriptor network{::open(("/run/netns/" + host).c_str(), O_RDONLY | O_CLOEXEC)};
    ASSERT_EQ(::setns(network.get(), CLONE_NEWNET), 0);
}

/// This host's s0 and s1 lead to the ports p0 and p1 of a bridge, which is the other host's interface.
struct OwnBond : testing::Test, test::PrivateNetwork {
    OwnBond() {
        test::shell(
            R"(set -e; for host in here there; do ip netns del $host 2>/dev/null || :; ip netns add $host; done
            ip -n there link add lan up type bridge; ip -n there address add 198.18.4.2/24 dev lan
            for n in 0 1; do
                ip -n here link add s$n index 1$n up type veth peer name p$n index 2$n netns there
                ip -n there link set p$n master lan up
            done
            until [ $(ip -n here link | grep -c 'state UP') = 2 ]; do sleep 0.01; done)");
        enter("here");
    }
};

TEST_F(OwnBond, RefusesBadSettingsWithTheirPlaceAndCure) {
    const std::string slaves = "slaves = ['s0', 's1']\n";
    const std::vector<std::pair<std::string, std::string>> cases{
        {"slave = ['s0']", "n.toml:3: unknown key 'slave' in [[bond]]\n  did you mean 'slaves'?"},
        {"slaves = ['s0', 1]", "n.toml:3: 'slaves' cannot be a list"},
        {"slaves = ['s0', 's0']", "n.toml:1: bond 'bond0' lists the slave 's0' twice"},
        {"slaves = ['s0:1']", "with no alias"},
        {slaves + "primary = 's2'", "none of its slaves\n  use one of s0, s1"},
        {slaves + "primary_reselect = 'allways'", "did you mean 'always'?"},
        {slaves + "miimon_ms = -1", "n.toml:4: `miimon_ms` is -1, which is out of range"},
        {slaves + "address = '198.18.4.1'", "198.18.4.11/24"},
        {slaves + "address = '2001:2::1/64'", "for IPv6, use the kernel's bonding driver"},
        {slaves + "address = '198.18.4.255/24'", "not a host's IPv4 address"},
        {"address = '198.18.4.1/24'", "has no `slaves`"},
        {"[[bond]]\nname = 'bond0'", "n.toml:3: duplicate [[bond]] 'bond0'"},
        {"[[bonds]]\nname = 'b'", "did you mean 'bond'?"},
    };
    for (const auto& [keys, words] : cases) EXPECT_TRUE(fails(start_bonded(keys), Errc::bad_config, words));
    test::shell("ip address add 198.18.4.1/32 dev lo");
    EXPECT_TRUE(fails(start_bonded(), Errc::address_in_use, "is on lo, which is none of its slaves"));
}

TEST_F(OwnBond, TakesOverOnlyAnAddressThatItCanPutBackEvenAfterACrash) {
    test::shell("ip address add 198.18.4.1/24 brd + dev s1 && ip route add 198.18.9.0/24 via 198.18.4.254");
    EXPECT_TRUE(fails(start_bonded(), Errc::address_in_use, "would remove the routes"));
    test::shell("ip route del 198.18.9.0/24");
    const std::string state = "(ip -4 address; ip -4 route; grep . /proc/sys/net/ipv4/conf/s?/*)";
    test::shell(state + " >/run/before");
    EXPECT_EXIT(
        {
            const Node node = start_bonded().value();
            std::_Exit(7);
        },
        testing::ExitedWithCode(7), "");
    test::shell("ip address show s0 | grep -q s0:bond0");
    start_bonded().value();
    test::shell(state + " | diff /run/before -");
}

TEST_F(OwnBond, AnIdleNodeInChargeLeavesASilentSlaveForAFollower) {
    const Node in_charge = start_bonded().value();
    Node follower = start_bonded(usual_keys, "pid = 7001").value();
    EXPECT_TRUE(fails(start_bonded("slaves = ['s1']\naddress = '198.18.4.1/24'", "pid = 7002"),
                      Errc::address_in_use, "as s0:bond0"));
    test::shell("ip -n there link set p0 nomaster arp off");
    enter("there");
    const Node peer = Node::start(Config::from_networks("tcp(lan)").value()).value();
    enter("here");
    EXPECT_TRUE(follower.ping(follower.add_peer(peer.address()).value(), 20s));
    EXPECT_THAT(shown(in_charge, "bond", "active"), ElementsAre("s1"));
}

TEST_F(OwnBond, ShowsItsSlavesAndItsHistory) {
    Node node = start_bonded().value();
    EXPECT_THAT(shown(node, "bond", "active"), ElementsAre("s0"));
    test::shell("ip -n there link set p0 down");
    await_shown(node, "slave", "state", {"down", "up"});
    EXPECT_TRUE(
        fails(node.command("bond0", {"switch", "s0"}), Errc::bad_config, "bond0: the slave s0 is down"));
    EXPECT_TRUE(fails(node.command("bond0", {"switch", "s9"}), Errc::bad_config, "no slave 's9'"));
    EXPECT_TRUE(fails(node.command("bond0", {"swap"}), Errc::not_supported, "no command 'swap'"));
    EXPECT_TRUE(fails(node.command("bond", {"switch"}), Errc::invalid_argument, "did you mean 'bond0'?"));

    test::shell("ip -n there link set p0 up");
    await_shown(node, "change", "to", {"s0", "s1", "s0"});
    test::shell("ip link delete s0");
    await_shown(node, "slave", "state", {"absent", "up"});
    EXPECT_THAT(shown(node, "change", "cause"), ElementsAre("the node started", "s0 lost its carrier",
                                                            "the primary is back", "s0 lost its carrier"));
    EXPECT_EQ(node.address().to_string(node.net_types()), "198.18.4.1@tcp");
}

/// Without the extensions nothing is sent again, so this holds only if the bond waits for what is under way.
TEST_F(OwnBond, ASwitchOverLosesNothingEvenTowardsAKernelPeer) {
    for (const bool extensions : {true, false}) {
        Node sender = start_bonded().value();
        enter("there");
        Config config = Config::from_networks("tcp(lan)").value();
        config.extensions = extensions;
        Node receiver = Node::start(config).value();
        enter("here");

        std::vector<std::byte> data(256 << 10), sink(data.size());
        std::vector<std::uint64_t> arrived;
        Endpoint inbox = receiver.open([&](const Event& event) {
            if (event.ok() && !event.is_final()) arrived.push_back(event.header_data);
        });
        inbox
            .post({.portal = Portal{1},
                   .memory = std::span{sink},
                   .placement = Placement::at_its_offset,
                   .uses = Post::unlimited})
            .value();

        const PeerId peer = sender.add_peer(receiver.address()).value();
        Endpoint outbox = sender.open();
        constexpr std::uint64_t count = 400, window = 16;
        for (std::uint64_t sent = 0; sent < count + window; ++sent) {
            if (sent < count)
                outbox.put({.to = peer, .portal = Portal{1}, .data = std::span{data}, .header_data = sent})
                    .value();
            if (sent < window) continue;
            const auto event = outbox.wait(50s);
            ASSERT_TRUE(event && event->ok()) << extensions << " at " << sent;
            if (sent % 100 == 50) sender.command("bond0", {"switch"}).value();
        }
        await_shown(sender, "change", "to", {"s0", "s1", "s0", "s1", "s0"});
        receiver.stop();
        std::ranges::sort(arrived);
        EXPECT_EQ(arrived.size(), count);
        EXPECT_EQ(std::ranges::adjacent_find(arrived), arrived.end());
    }
}

TEST_F(OwnBond, ReloadedKeysOutlastAFailover) {
    const std::string tls = "tunables = {tls_psk_file = '/run/bond.key'}";
    test::shell("umask 077; printf %064d 1 >/run/bond.key");
    Node node = start_bonded(usual_keys, "", tls).value();
    test::shell("printf %064d 2 >/run/bond.key");
    node.command("bond0", {"reload-keys"}).value();
    test::shell("ip -n there link set p0 down");
    await_shown(node, "bond", "active", {"s1"});

    enter("there");
    const Config config = Config::from_toml("[[net]]\nname = 'tcp'\ninterfaces = ['lan']\n" + tls).value();
    const Node peer = Node::start(config).value();
    enter("here");
    const auto answer = node.ping(node.add_peer(peer.address()).value(), 20s);
    EXPECT_TRUE(answer) << answer.error().to_string();
}

TEST_F(OwnBond, ItsHistoryKeepsTheLast16Changes) {
    Node node = start_bonded().value();
    for (int count = 0; count < 15; ++count) node.command("bond0", {"switch"}).value();
    std::vector<std::string> causes(16, "the operator asked for it");
    causes.front() = "the node started";
    EXPECT_EQ(shown(node, "change", "cause"), causes);

    node.command("bond0", {"switch"}).value();
    causes.front() = causes.back();
    EXPECT_EQ(shown(node, "change", "cause"), causes);
}

TEST_F(OwnBond, ASwitchOverWaitsASecondForAKernelPeerThatDoesNotReadAndThenWarns) {
    std::atomic has_warned = false;
    const auto log = [&](LogLevel level, std::string_view text) {
        if (level == LogLevel::warning && text.find("may lose messages") != std::string_view::npos)
            has_warned = true;
    };
    Node sender = start_bonded(usual_keys, "", "tunables = {tx_buffer_size = 16384}", {.log = log}).value();
    enter("there");
    Config config = Config::from_networks("tcp(lan)").value();
    config.extensions = false;
    Node receiver = Node::start(config).value();
    enter("here");
    receiver.set_lazy(Portal{1}).value();

    const std::vector<std::byte> data(1 << 20);
    Endpoint outbox = sender.open();
    const TimePoint start = std::chrono::steady_clock::now();
    outbox
        .put(
            {.to = sender.add_peer(receiver.address()).value(), .portal = Portal{1}, .data = std::span{data}})
        .value();
    // From when its header has come, the message is stuck in the sender's driver.
    while (receiver.status().interfaces.at(0).received < 1_MiB) {
        ASSERT_FALSE(outbox.wait(1ms));
    }
    sender.command("bond0", {"switch"}).value();
    await_shown(sender, "change", "to", {"s0", "s1"});
    EXPECT_GE(std::chrono::steady_clock::now() - start, 1s);
    EXPECT_TRUE(has_warned);
}

TEST_F(OwnBond, ASecondNodeFollowsTheFirstAndThenTakesOver) {
    Node first = start_bonded().value();
    Node second = start_bonded(usual_keys, "pid = 7001").value();
    EXPECT_TRUE(fails(second.command("bond0", {"switch"}), Errc::not_permitted, "another node on this host"));
    first.command("bond0", {"switch", "s1"}).value();
    await_shown(second, "bond", "active", {"s1"});

    first.stop();
    await_shown(second, "bond", "run_by", {"this_node"});
    enter("there");
    Node peer = Node::start(Config::from_networks("tcp(lan)").value()).value();
    EXPECT_TRUE(peer.ping(peer.add_peer(second.address()).value(), 50s));
}

}  // namespace
}  // namespace railyard

// Devices, addresses and ports, and what the plugin knows of a rail between two hosts.
#include <fstream>

#include "tests/socket/harness.hpp"

namespace railyard::test {
namespace {

using Startup = Lab;

bool mentions(const char* text, const char* part) {
    return std::string_view{text}.find(part) != std::string::npos;
}

TEST_F(Startup, APortInUseIsRefusedWithTheWaysOut) {
    start({"lo:1"});
    const Host& second = try_start({.interface = "lo:1", .net_number = 1});
    EXPECT_EQ(second.status, RY_IN_USE);
    EXPECT_TRUE(mentions(second.error.cause, "port 988 of 198.18.0.1"));
    EXPECT_TRUE(mentions(second.error.cure, "--pid auto") && mentions(second.error.cure, "two tcp nets"));
    EXPECT_EQ(try_start({"lo:1", 65536}).status, RY_BAD_CONFIG);
}

TEST_F(Startup, WithoutPrivilegeOnlyOtherPidsWork) {
    const auto try_both = [&] {
        if (::unshare(CLONE_NEWUSER) != 0) return false;  // That leaves it with no right over this network.
        const Host& refused = try_start({"lo:1"});
        std::fputs(refused.error.cure, stderr);
        Host& one = start({"lo:1", 0});
        const Host& other = start({"lo:2", 7001});
        one.send(other.self(), pattern(9000));
        run_until([&] { return other.received() == 1; });
        return refused.status == RY_NOT_PERMITTED;
    };
    EXPECT_EXIT(std::_Exit(try_both() ? 0 : 1), testing::ExitedWithCode(0),
                "--pid N.*CAP_NET_BIND_SERVICE.*ip_unprivileged_port_start");
}

TEST_F(Startup, APickedPidIsFreeOnEveryAddress) {
    shell("echo 40000 40001 >/proc/sys/net/ipv4/ip_local_port_range");
    for (const std::uint32_t taken : {40000U, 40001U}) {
        const Raw other_program = listen({b.nid, taken});
        Host& first = start({"lo:1", 0});
        EXPECT_NE(first.info().pid, taken);
        start({"lo:2", first.info().pid}).shut_down();
        first.shut_down();
    }
}

TEST_F(Startup, CreditsLimitRailyardPeersOnlyIfSet) {
    const ry_ni_info usual = start({"lo:1"}).info();
    EXPECT_EQ(
        (std::array{usual.credits, usual.peer_credits, usual.extended_credits, usual.extended_peer_credits}),
        (std::array{256U, 8U, 0U, 0U}));
    const ry_ni_info set =
        start({.interface = "lo:2", .tunables = {{"credits", "16"}, {"peer_credits", "32"}}}).info();
    EXPECT_EQ((std::array{set.credits, set.peer_credits, set.extended_credits, set.extended_peer_credits}),
              (std::array{16U, 16U, 16U, 16U}));
}

/// Host `near` is in the test's namespace, and `far` in one of that name. Cable N is railN at both ends.
class Rails : public Lab {
protected:
    Rails() { shell("ip netns add far; ip -n far link set lo up"); }

    void add_rail(const std::string& name, const std::string& near_address, const std::string& far_address) {
        // Ends with equal indexes may report their carrier up to a second late.
        shell("ip link add " + name + " index " + std::to_string(++last_index) + " up type veth peer name " +
              name + " netns far");
        shell("ip address add " + near_address + "/24 dev " + name);
        shell("ip -n far address add " + far_address + "/24 dev " + name + "; ip -n far link set " + name +
              " up");
    }
    void add_rail1() { add_rail("rail1", "198.18.1.1", "198.18.1.2"); }

    Host& start_up(const HostOptions& options) {
        Host& host = start(options);
        await(host, RY_NI_UP);
        return host;
    }
    void await(const Host& host, ry_ni_state state) {
        run_until([&] { return host.announced.state == state; });
    }
    void expect_delivery(Host& from, const Host& to, std::size_t size = 90000) {
        const std::size_t before = to.received();
        from.send(to.self(), pattern(size));
        run_until([&] { return to.received() > before; });
    }
    static std::string output_of(const std::string& command) {
        shell(command + " >/run/output");
        std::string word;
        std::ifstream{"/run/output"} >> word;
        return word;
    }
    /// In both directions.
    static long bytes_on(const std::string& device, const std::string& where = "") {
        return std::stol(
            output_of(where + " awk '$1 == \"" + device + ":\" { print $2 + $10 }' /proc/net/dev"));
    }

    int last_index = 100;
};

TEST_F(Rails, ADeviceIsFollowedFromAbsentToUpAndThroughANewIndex) {
    Host& near = start({"rail1"});
    Host& far = start({.interface = "rail1", .netns = "far"});
    EXPECT_EQ(near.announced.state, RY_NI_ABSENT);
    const Parcel& early = near.send(process("198.18.1.2@tcp"), pattern(1));
    shell("ip link add rail1 type veth peer name spare");
    await(near, RY_NI_NO_ADDRESS);
    EXPECT_EQ(early.outcome, RY_NEVER_LEFT);
    shell("ip address add 198.18.1.1/24 dev rail1");
    await(near, RY_NI_DOWN);

    for (std::size_t round = 0; round < 2; ++round) {
        shell("ip link delete rail1");
        add_rail1();
        settle();
        await(near, RY_NI_UP);
        await(far, RY_NI_UP);
        expect_delivery(far, near);
        expect_delivery(near, far);
    }
    EXPECT_EQ(near.notes.back().side, RY_SIDE_LOCAL);
    EXPECT_EQ(near.announced.prefix_bits, 24U);
    EXPECT_EQ(near.announced.bits_per_second, 10'000'000'000U);
}

TEST_F(Rails, ANewAddressIsANewNid) {
    add_rail1();
    Host& near = start_up({""});
    Host& far = start_up({.interface = "rail1", .netns = "far"});
    expect_delivery(near, far);
    shell("ip address flush dev rail1; ip address add 198.18.1.9/24 dev rail1");
    run_until([&] { return wire::from_abi(near.announced.nid).to_string() == "198.18.1.9@tcp"; });
    EXPECT_EQ(near.notes.at(0).cause, "the address is gone");
    expect_delivery(far, near);
}

TEST_F(Rails, AnAliasFollowsItsParentsCarrierAndKeepsItsLinks) {
    add_rail1();
    shell("ip address add 198.18.1.7/24 dev rail1 label rail1:0");
    Host& near = start_up({"rail1:0"});
    const Host& far = start_up({.interface = "rail1", .netns = "far"});
    EXPECT_EQ(wire::from_abi(near.self().nid).to_string(), "198.18.1.7@tcp");
    expect_delivery(near, far);
    shell("ip -n far link set rail1 down");
    await(near, RY_NI_DOWN);
    shell("ip -n far link set rail1 up");
    await(near, RY_NI_UP);
    expect_delivery(near, far);
    EXPECT_TRUE(near.notes.empty() && far.notes.empty());
}

TEST_F(Rails, OtherDevicesChangeNothing) {
    add_rail1();
    const Host& near = start_up({"rail1"});
    const int before = near.announcements;
    for (const char* command :
         {"ip link add rail10 up link rail1 type macvlan", "ip link set rail10 down", "ip link delete rail10",
          "ip link add bridge0 type bridge; ip link set rail1 master bridge0", "ip link set rail1 nomaster",
          "ip address add 198.18.9.1/24 dev rail1", "ip address delete 198.18.9.1/24 dev rail1"}) {
        shell(command);
        settle();
        EXPECT_EQ(near.announcements, before) << command;
    }
}

TEST_F(Rails, NothingTakesTheRouteThatTheTablePrefers) {
    add_rail1();
    add_rail("manage", "198.18.9.1", "198.18.9.2");
    shell("ip -n far route add 198.18.1.1/32 via 198.18.9.1");
    Host& near = start_up({"rail1"});
    Host& far = start_up({.interface = "rail1", .netns = "far"});
    for (const auto& [caller, callee] : {std::pair{&near, &far}, std::pair{&far, &near}}) {
        expect_delivery(*caller, *callee, RY_MTU_BYTES);
        expect_delivery(*callee, *caller, RY_MTU_BYTES);
        caller->reset(callee->self());
        callee->reset(caller->self());
    }
    EXPECT_GT(bytes_on("rail1"), 4 * RY_MTU_BYTES);
    EXPECT_LT(bytes_on("manage"), 10000);
}

TEST_F(Rails, ACallerMayComeInByAnotherDevice) {
    add_rail1();
    add_rail("rail2", "198.18.2.1", "198.18.2.2");
    shell("ip route add 198.18.1.2/32 via 198.18.2.2 metric 9");
    expect_delivery(start_up({"rail2"}), start_up({.interface = "rail1", .netns = "far"}));
    EXPECT_GT(bytes_on("rail2"), 90000);
}

TEST_F(Rails, AKernelThatCallsFromAnotherRailsSubnetIsAnswered) {
    add_rail("rail2", "198.18.2.1", "198.18.2.2");
    shell("echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore");  // As lnetctl sets it.
    const Host& far = start_up({.interface = "rail2", .netns = "far"});
    add_rail1();
    start_up({.interface = "rail1", .netns = "far"});
    Raw kernel = call(process("198.18.1.1@tcp"), far.self());
    EXPECT_EQ(kernel.read_hello().type, ConnectionType::control);
}

TEST_F(Rails, ADeviceWithAGatewayAnswersItsOwnCallersFromAfar) {
    add_rail1();
    add_rail("dead", "198.18.9.1", "198.18.9.2");
    shell(
        "ip -n far route add default via 198.18.9.99 metric 1;"
        "ip -n far route add default via 198.18.1.1 metric 2");
    const Host& far = start_up({.interface = "rail1", .netns = "far"});
    EXPECT_EQ(call(a, far.self()).read_hello().type, ConnectionType::control);
}

TEST_F(Rails, NodesOfOneHostReachEachOtherAcrossDevices) {
    add_rail1();
    add_rail("rail2", "198.18.2.1", "198.18.2.2");
    Host& one = start_up({"rail1", 7001});
    expect_delivery(one, start_up({"rail1", 7002}));
    expect_delivery(one, start_up({"rail2", 7003}));
}

TEST_F(Rails, CardsOnOneSubnetDrawAWarningOrAreFixedForTheTimeBeing) {
    add_rail1();
    EXPECT_EQ(start({"rail1", 7000}).log, "");
    add_rail("rail2", "198.18.1.3", "198.18.1.4");
    const auto arp_ignore = [] { return output_of("cat /proc/sys/net/ipv4/conf/rail2/arp_ignore"); };
    const Host& warned = start({"rail1", 7001});
    EXPECT_TRUE(warned.has_logged("fix_arp = true") && warned.has_logged("net/ipv4/conf/rail2/arp_ignore=1"));
    EXPECT_EQ(arp_ignore(), "0");

    Host& fixer = start({.interface = "rail1", .pid = 7002, .tunables = {{"fix_arp", "1"}}});
    EXPECT_EQ(arp_ignore(), "1");
    EXPECT_EQ(start({"rail2", 7002}).log, "");
    fixer.shut_down();
    EXPECT_EQ(arp_ignore(), "0");
}

TEST_F(Rails, WithArpFixedEachCardOnOneSubnetCarriesItsOwnTraffic) {
    shell(
        "ip netns add switch; ip -n switch link add bridge0 up type bridge; ip netns attach near $$;"
        "n=0; for host in near far; do for rail in rail1 rail2; do n=$((n + 1));"
        "  ip -n $host link add $rail index 10$n up type veth peer name port$n netns switch;"
        "  ip -n $host address add 198.18.1.$n/24 dev $rail;"
        "  ip -n switch link set port$n up master bridge0;"
        "done; done");
    for (const char* rail : {"rail1", "rail2"}) {
        Host& near = start_up({.interface = rail, .tunables = {{"fix_arp", "1"}}});
        Host& far = start_up({.interface = rail, .tunables = {{"fix_arp", "1"}}, .netns = "far"});
        expect_delivery(near, far, RY_MTU_BYTES);
        expect_delivery(far, near, RY_MTU_BYTES);
        for (const char* where : {"", "ip netns exec far"})
            EXPECT_GT(bytes_on(rail, where), 2 * RY_MTU_BYTES) << rail;
    }
}

TEST_F(Rails, OnlyBulkToAKernelOpensConnectionsByLinkSpeed) {
    add_rail1();
    Host& near = start_up({"rail1"});
    const Host& far = start_up({.interface = "rail1", .netns = "far"});
    for (const std::uint32_t flags : std::array<std::uint32_t, 2>{RY_LINK_EXTENDED, 0}) {
        near.reset(far.self());
        near.link_flags = flags;
        expect_delivery(near, far);
        settle();
        EXPECT_EQ(count_sockets(), flags == 0 ? 5 : 3);
    }
}

TEST_F(Rails, SilenceIsTimedFromTheFirstByteThatIsNotConfirmed) {
    add_rail1();
    Host& near = start_up({"rail1"});
    const Host& far = start_up({.interface = "rail1", .netns = "far"});
    const auto silence = [&] { return Duration{near.query(far.self()).silent_ns}; };
    expect_delivery(near, far);
    run_until([&] { return near.query(far.self()).moved_bytes > 90096 + 3 * (72 + 56) - 1; });
    EXPECT_EQ(silence(), 0ns);
    EXPECT_GT(near.query(far.self()).round_trip_ns, 0U);

    shell("ip -n far neighbour replace 198.18.1.1 dev rail1 lladdr 02:00:00:00:00:01");
    for (const bool is_dialling : {false, true}) {
        if (is_dialling) near.reset(far.self());
        const auto sent = std::chrono::steady_clock::now();
        near.send(far.self(), pattern(2000));
        const auto written = std::chrono::steady_clock::now();
        // Neither later writes nor TCP's own repeats start the time anew.
        auto next_write = written;
        run_until([&] {
            if (std::chrono::steady_clock::now() > next_write) {
                near.send(far.self(), pattern(1000));
                next_write += 5ms;
            }
            return silence() > 300ms;
        });
        const Duration least = std::chrono::steady_clock::now() - written - 20ms;  // TCP counts in jiffies.
        const Duration reported = silence();
        EXPECT_GE(reported, least);
        EXPECT_LE(reported, std::chrono::steady_clock::now() - sent + 1ms);
    }
}

TEST_F(Rails, AStoppedProcessIsNotSilence) {
    add_rail1();
    Host& near = start_up({.interface = "rail1", .tunables = {{"tx_buffer_size", "65536"}}});
    Host& far = start_up({.interface = "rail1", .tunables = {{"rx_buffer_size", "65536"}}, .netns = "far"});
    const auto expect_silence_ends_for_good = [&] {
        auto last_silent = std::chrono::steady_clock::now();
        run_until([&] {
            const auto now = std::chrono::steady_clock::now();
            if (near.query(far.self()).silent_ns > 0) last_silent = now;
            return now - last_silent > 300ms;
        });
    };
    far.is_stopped = true;
    near.send(far.self(), pattern(1));
    expect_silence_ends_for_good();
    far.is_stopped = false;
    near.send(far.self(), pattern(2000));
    run_until([&] { return far.received() == 2; });

    far.is_stopped = true;
    const Parcel& stuck = near.send(far.self(), pattern(RY_MTU_BYTES));
    expect_silence_ends_for_good();
    skip(100s);
    EXPECT_FALSE(stuck.outcome);
    far.is_stopped = false;
    run_until([&] { return far.received() == 3; });
}

}  // namespace
}  // namespace railyard::test

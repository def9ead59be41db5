#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "platform/link_monitor.hpp"
#include "platform/links.hpp"
#include "platform/poller.hpp"
#include "platform/signal.hpp"
#include "tests/support/network.hpp"

namespace railyard::platform {
namespace {

struct Recorder : ry_watcher {
    Recorder()
        : ry_watcher{
              [](ry_watcher* self, std::uint32_t events) { static_cast<Recorder*>(self)->seen = events; }} {}

    std::uint32_t wait(Poller& poller, Duration longest) {
        poller.wait(longest);
        return std::exchange(seen, 0);
    }
    std::uint32_t seen = 0;
};

TEST(Descriptor, ClosesWhatItHeldAndKeepsErrno) {
    Descriptor first{::open("/dev/null", O_RDONLY)};
    const int number = first.get();
    Descriptor second = std::move(first);
    EXPECT_EQ(second.get(), number);
    errno = EMFILE;
    second = Descriptor{};
    EXPECT_EQ(system_error("cannot count").to_string().find("cannot count: Too many open files"), 0U);
    EXPECT_EQ(::fcntl(number, F_GETFD), -1);
    EXPECT_EQ(system_error("", EACCES).code, Errc::not_permitted);
}

TEST(Poller, ReportsASignalForAsLongAsItIsRaisedAndWatched) {
    Poller poller = Poller::create().value();
    const Signal signal = Signal::create().value();
    Recorder recorder;
    ASSERT_EQ(poller.watch(signal.descriptor(), RY_READABLE, &recorder), RY_OK);
    EXPECT_EQ(recorder.wait(poller, 0ns), 0U);
    signal.raise();
    signal.raise();
    for (const Duration longest : {0ns, Duration{1h}, Duration::max()})
        EXPECT_EQ(recorder.wait(poller, longest), RY_READABLE);
    signal.clear();
    EXPECT_EQ(recorder.wait(poller, 0ns), 0U);

    ASSERT_EQ(poller.watch(signal.descriptor(), RY_WRITABLE, &recorder), RY_OK);
    EXPECT_EQ(recorder.wait(poller, 0ns), RY_WRITABLE);
    ASSERT_EQ(poller.watch(signal.descriptor(), 0, &recorder), RY_OK);
    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(recorder.wait(poller, 300us), 0U);
    EXPECT_GE(std::chrono::steady_clock::now() - start, 300us);
}

TEST(Poller, AHangUpShowsAsBothEvents) {
    Poller poller = Poller::create().value();
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    const Descriptor reading{ends[0]};
    ::close(ends[1]);
    Recorder recorder;
    ASSERT_EQ(poller.watch(reading.get(), RY_READABLE, &recorder), RY_OK);
    EXPECT_EQ(recorder.wait(poller, 0ns), RY_READABLE | RY_WRITABLE);
}

TEST(Links, NamesIncludeAliasesAndDevicesWithoutAddresses) {
    test::enter_private_network();
    test::shell("ip link add one type veth peer name two; ip address add 198.18.0.1/24 dev one label one:0");
    const std::vector<std::string> names = interface_names();
    for (const char* name : {"lo", "one", "two", "one:0"})
        EXPECT_EQ(std::ranges::count(names, name), 1) << name;
}

TEST(LinkMonitor, CatchesUpAfterMoreEventsThanItsSocketHolds) {
    test::enter_private_network();
    test::shell("ip link add one type veth peer name two; ip address add 198.18.0.1/24 dev one");
    LinkMonitor monitor = LinkMonitor::create().value();
    EXPECT_EQ(monitor.find("one").address.value_or(IpAddress{}).to_string(), "198.18.0.1");

    test::shell(
        "for n in $(seq 1000 2000); do echo link set two mtu $n; done | ip -batch -;"
        "ip address flush dev one; ip address add 198.18.0.2/24 dev two");
    ASSERT_TRUE(monitor.update());
    EXPECT_FALSE(monitor.find("one").address);
    EXPECT_EQ(monitor.find("two").address.value_or(IpAddress{}).to_string(), "198.18.0.2");
}

/// What a monitor that has followed every change says, which one that starts now must say too.
class AddressChoice : public testing::Test {
protected:
    AddressChoice() { test::shell("ip link add one type veth peer name two"); }

    std::string after(const std::string& command, int family = AF_UNSPEC) {
        test::shell(command);
        const auto chosen = [family](const LinkMonitor& monitor) {
            const auto address = monitor.find("one", family).address;
            return address ? address->to_string() : "none";
        };
        // The kernel announces some changes a little after the command has returned.
        const std::string expected = chosen(LinkMonitor::create().value());
        pollfd events{follower_.descriptor(), POLLIN, 0};
        while (follower_.update() && chosen(follower_) != expected && ::poll(&events, 1, 20'000) > 0) {
        }
        EXPECT_EQ(chosen(follower_), expected) << command;
        return expected;
    }

private:
    LinkMonitor follower_ = (test::enter_private_network(), LinkMonitor::create().value());
};

TEST_F(AddressChoice, Ipv6IsTheOldestThatIsLastingAndNotDeprecated) {
    const std::string lease = " dev one nodad valid_lft 900 preferred_lft ";
    EXPECT_EQ(after("ip address add fe80::1/64 dev one nodad"), "none");
    EXPECT_EQ(after("ip address add 2001:2::1/64 dev one"), "none");  // With no carrier, it stays tentative.
    EXPECT_EQ(after("ip address add 2001:2::5/64" + lease + "600"), "2001:2::5");
    EXPECT_EQ(after("sleep 0.02; ip address add 2001:2::4/64" + lease + "600"), "2001:2::5");
    EXPECT_EQ(after("ip address change 2001:2::5/64" + lease + "800"), "2001:2::5");
    EXPECT_EQ(after("ip address change 2001:2::5/64" + lease + "0"), "2001:2::4");
    EXPECT_EQ(after("ip address add 2001:2::9/64 dev one nodad"), "2001:2::9");
    EXPECT_EQ(after("ip address delete 2001:2::9/64 dev one; ip address delete 2001:2::4/64 dev one"),
              "2001:2::5");
}

TEST_F(AddressChoice, Ipv4ComesFirstUnlessItOnlyStandsInForALease) {
    EXPECT_EQ(after("ip address add 169.254.0.7/16 dev one scope link"), "169.254.0.7");
    EXPECT_EQ(after("ip address add 2001:2::1/64 dev one nodad"), "2001:2::1");
    EXPECT_EQ(after("true", AF_INET), "169.254.0.7");
    EXPECT_EQ(after("ip address add 198.18.0.7/24 dev one valid_lft 900 preferred_lft 900"), "198.18.0.7");
    EXPECT_EQ(after("ip address add 198.18.0.3/24 dev one"), "198.18.0.7");
    EXPECT_EQ(after("true", AF_INET6), "2001:2::1");
}

}  // namespace
}  // namespace railyard::platform

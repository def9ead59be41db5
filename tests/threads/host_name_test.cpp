// A lookup that hangs, because /etc/hosts is a pipe that nobody writes to.
#include <fcntl.h>
#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "platform/descriptor.hpp"
#include "railyard/node.hpp"
#include "tests/support/network.hpp"

namespace railyard {
namespace {

class HangingLookup : public testing::TestWithParam<DrivenBy> {
protected:
    HangingLookup() {
        test::enter_private_network();
        test::shell(
            "mkfifo /run/hosts; mount --bind /run/hosts /etc/hosts; echo 'hosts: files' >/run/services;"
            "mount --bind /run/services /etc/nsswitch.conf");
    }

    static Node start_on_lo(DrivenBy driven_by) {
        Config config = Config::from_networks("tcp(lo)").value();
        config.pid = Pid::automatic;
        return Node::start(config, {.driven_by = driven_by}).value();
    }
};

TEST_P(HangingLookup, LeavesTheLoopRunning) {
    Node node = start_on_lo(GetParam());
    const Address address = node.address();
    std::atomic<bool> has_returned = false;
    auto answered_meanwhile = std::async(std::launch::async, [&] {
        const bool answered =
            start_on_lo(DrivenBy::own_thread).ping({address.nids[0], address.pid}, 20s) && !has_returned;
        while (!has_returned) {
            platform::Descriptor{::open("/run/hosts", O_WRONLY | O_NONBLOCK)}.reset();
            std::this_thread::sleep_for(1ms);
        }
        return answered;
    });
    const auto peer = node.add_peer("oss1@tcp");
    has_returned = true;
    EXPECT_TRUE(answered_meanwhile.get());
    ASSERT_FALSE(peer);
    EXPECT_TRUE(peer.error().cause.starts_with("cannot look up host 'oss1'")) << peer.error().cause;
}

TEST_P(HangingLookup, IsRefusedToAHandler) {
    Node node = start_on_lo(GetParam());
    std::promise<std::string> refusal;
    Endpoint endpoint = node.open([&](const Event& event) {
        if (event.kind != EventKind::alarm) return;
        EXPECT_TRUE(node.add_peer("198.18.0.2@tcp"));
        refusal.set_value(node.add_peer("oss1@tcp").error().cause);
    });
    ASSERT_TRUE(endpoint.alarm(0s));
    auto cause = refusal.get_future();
    while (cause.wait_for(1ms) != std::future_status::ready) {
        if (GetParam() == DrivenBy::caller) node.progress();
    }
    EXPECT_EQ(cause.get(), "looking up host 'oss1' waits, which an event handler must not");
}

INSTANTIATE_TEST_SUITE_P(DrivenEitherWay, HangingLookup,
                         testing::Values(DrivenBy::own_thread, DrivenBy::caller));

}  // namespace
}  // namespace railyard

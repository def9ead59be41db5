// Beside a kernel's LNet, of which a made-up /sys shows all that the node can see.
#include <gmock/gmock.h>

#include "platform/kernel_lnet.hpp"
#include "tests/lustre/recorded_kernel.hpp"
#include "tests/services/two_nodes.hpp"

namespace railyard::test {
namespace {

class BesideAKernel : public RecordedKernel {
protected:
    BesideAKernel() { shell("mount -t tmpfs none /sys"); }
    void TearDown() override { shell("umount /sys"); }

    static void write(const std::string& file, const std::string& text) {
        shell("mkdir -p $(dirname /sys/" + file + "); printf '" + text + "' >/sys/" + file);
    }
    static void load() { shell("mkdir -p /sys/module/lnet /sys/module/ksocklnd"); }
    static void list(const std::string& nid) {
        load();
        write("kernel/debug/lnet/nis",
              "nid                      status alive refs peer  rtr   max    tx   min\n"
              "0@lo                         up     0    2    0    0     0     0     0\n" +
                  (nid.empty() ? "" : nid + "               up    -1    1    8    0   256   256   256\n"));
    }
    static Result<Node> try_node(const char* networks) {
        return Node::start(Config::from_networks(networks).value());
    }
};

TEST_F(BesideAKernel, ItsNidIsRefusedWithBothWaysOutAndASpareAddressIsNot) {
    list("198.18.0.1@tcp3");
    for (const char* words : {"kernel LNet owns 198.18.0.1@tcp3", "a spare address", "`--pid auto`"})
        EXPECT_TRUE(fails(try_node("tcp(lo:1)"), Errc::address_in_use, words));
    EXPECT_TRUE(try_node("tcp(lo:2)"));
    list("198.18.0.1@o2ib");
    EXPECT_TRUE(try_node("tcp(lo:1)"));
}

TEST_F(BesideAKernel, OneThatHasNoNetYetMayTakeAnyAddress) {
    list("");
    EXPECT_TRUE(fails(try_node("tcp(lo:1)"), Errc::address_in_use, "may take 198.18.0.1@tcp"));
}

TEST_F(BesideAKernel, WithoutItsListItIsFoundByItsListener) {
    load();
    write("module/lnet/parameters/accept_port", "990\n");
    const Raw listener = listen(process("198.18.0.1@tcp", 990));
    EXPECT_TRUE(fails(try_node("tcp(lo:1)"), Errc::address_in_use, "may own 198.18.0.1@tcp"));
    EXPECT_TRUE(try_node("tcp(lo:2)"));
    write("module/lnet/parameters/accept", "none\n");
    EXPECT_TRUE(fails(try_node("tcp(lo:2)"), Errc::address_in_use, "may own 198.18.0.2@tcp"));
    shell("rmdir /sys/module/ksocklnd");
    EXPECT_TRUE(fails(try_node("tcp(lo:1)"), Errc::address_in_use, "has no net yet"));
    shell("mkdir /sys/module/ko2iblnd");
    EXPECT_TRUE(try_node("tcp(lo:1)"));
}

TEST_F(BesideAKernel, ANodesOwnListenerIsNotTakenForIt) {
    load();
    play("tcp-selftest.pcap", 2);
    Node node = start_node("tcp(lo:1)");
    EXPECT_TRUE(meanwhile([&] { return node.ping(wire::from_abi(b), 20s); }));
}

TEST_F(BesideAKernel, AnotherPidReachesRailyardPeersAndCallsNoKernelEvenIfLnetCameLater) {
    Node node = start_node("tcp(lo:1)", Pid{7001});
    const Node peer = start_node("tcp(lo:3)", Pid{7003});
    const Raw server = listen(b);
    list("198.18.0.1@tcp");

    EXPECT_TRUE(node.ping(node.add_peer(peer.address()).value(), 20s));
    EXPECT_TRUE(fails(node.ping(wire::from_abi(b), 1s), Errc::timed_out, "kernel LNet owns 198.18.0.1@tcp"));
    EXPECT_FALSE(server.is_readable());
}

TEST_F(BesideAKernel, O2ibIsJudgedByItsOwnModuleAndPort) {
    const Nid nid = Nid::parse("198.18.0.1@o2ib").value();
    const auto all_but_1987 = [](std::uint16_t port) { return port != 1987; };
    load();
    EXPECT_TRUE(platform::keep_clear_of(platform::ko2iblnd, nid, all_but_1987));
    write("module/ko2iblnd/parameters/service", "1987\n");
    EXPECT_FALSE(platform::keep_clear_of(platform::ko2iblnd, nid, all_but_1987));
    list("198.18.0.1@tcp");
    EXPECT_TRUE(platform::keep_clear_of(platform::ko2iblnd, nid, all_but_1987));
}

}  // namespace
}  // namespace railyard::test

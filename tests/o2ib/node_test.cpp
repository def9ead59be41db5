// Two whole nodes on Soft-RoCE, with faults on the rails between them.
#include <gtest/gtest.h>

#include <string>

#include "tests/support/adding.hpp"
#include "tests/support/network.hpp"
#include "tests/support/nodes.hpp"

namespace railyard::test {
namespace {

std::string o2ib(const std::string& tunables = "", const std::string& interfaces = R"("@0")") {
    return "[[net]]\nname = 'o2ib'\ninterfaces = [" + interfaces + "]\ntunables = {" + tunables + "}\n";
}

TEST(Data, EverySizeUpTo8MiB) { Pair{o2ib()}.every_size(); }

TEST(Data, ARegionIsRegisteredOnceAndBindsAWindowForEachTransfer) {
    Pair pair{o2ib()};
    for (int count = 0; count < 5; ++count) pair.there_and_back(8 * kib, Form::region);
    EXPECT_GE(pair.b.tally("binds"), 5U);
    EXPECT_EQ(pair.a.tally("registrations") + pair.b.tally("registrations") + pair.b.tally("copies"), 0U);
}

TEST(Data, WithoutWindowsAndSaysSo) {
    Pair pair{o2ib("memory_windows = false")};
    pair.each_form({3977, 100 * kib});
    EXPECT_TRUE(pair.b.has_logged("each transfer registers its buffer"));
    EXPECT_EQ(pair.b.tally("binds"), 0U);
}

TEST(Data, AsKernelsDoIt) {
    Pair pair{"[node]\nextensions = false\n" + o2ib("rdma_reads = 4")};
    pair.each_form({0, 3976, 3977, 100 * kib});
    EXPECT_EQ(pair.b.tally("reads"), 0U);
}

TEST(Data, WithReadsASharedQueueAndAPriorityLane) {
    const std::string options =
        "shared_receives = 20, priority_tos = 160, priority_sl = 3, conns_per_peer = 2";
    Pair pair{"[node]\npid = 7001\n" + o2ib("rdma_reads = 4, " + options),
              "[node]\npid = 7002\n" + o2ib("rdma_reads = 255, " + options)};
    pair.each_form({1, 3977, 100 * kib});
    Flow flow{pair.a, pair.b, 100, 64};
    flow.run(200);
    flow.finish();
    EXPECT_TRUE(pair.b.has_logged("128 RDMA reads and 20 shared receives"));
    EXPECT_TRUE(pair.b.has_logged(
        "7001-198.18.0.1@o2ib for priority messages: queue depth 8, 257 fragments, 4 RDMA"));
    EXPECT_GE(pair.b.tally("reads"), 4U);
}

void flow_both_ways(const std::string& of_a, const std::string& of_b, std::string_view agreed) {
    Pair pair{o2ib(of_a), o2ib(of_b)};
    pair.flood_both_ways();
    EXPECT_TRUE(pair.a.has_logged(agreed) && pair.b.has_logged(agreed));
}

TEST(PeerCredits, 8Against128) {
    flow_both_ways("peer_credits = 8", "peer_credits = 128", "depth 8, 257 fragments, 0");
}

TEST(PeerCredits, TheLeastAgainstTheMost) {
    flow_both_ways("peer_credits = 255, peer_credits_hiw = 254", "credits = 2, concurrent_sends = 1",
                   "depth 2, 257 fragments, 0");
}

TEST(Routing, BetweenTcpAndO2ib) {
    const std::string tcp = "[[net]]\nname = 'tcp'\ninterfaces = ['@1']\n";
    const Host router{'b', "[node]\nforwarding = true\n" + tcp + o2ib()};
    for (const std::string node : {"[node]\npid = 7001\n", "[node]\nextensions = false\n"}) {
        // Both ends are on host a, one on each rail. A plain @ would stand for the host's letter.
        const Pair pair{
            node + tcp + "[[route]]\nnet = 'o2ib'\ngateway = \"198.18.1.2\\u0040tcp\"\n",
            node + o2ib("", "'a0'") + "[[route]]\nnet = 'tcp'\ngateway = \"198.18.0.2\\u0040o2ib\"\n"};
        for (const std::size_t size : {0 * kib, 3 * kib, 4 * kib, 200 * kib})
            pair.there_and_back(size, Form::region);
    }
    EXPECT_GE(router.node->status().router.bytes_forwarded.count(), 4 * 207 * kib);
}

/// Breaks rail 0 in mid-flow, and mends it.
void survive(const std::string& toml, const std::string& fault, const std::string& cure) {
    Pair pair{toml};
    Flow flow{pair.a, pair.b, 48 * kib, 6};
    const auto carries_more = [&](const char* interface) {
        flow.until([&, before = pair.a.path(interface).sent] {
            const PathStatus path = pair.a.path(interface);
            return path.state == PathState::up && path.sent > before + 128_KiB;
        });
    };
    carries_more("a0");
    carries_more("a1");
    shell(fault);
    const auto mend = [](const std::string* command) { shell(*command); };
    {
        const std::unique_ptr<const std::string, decltype(mend)> whatever_happens{&cure};
        flow.until([&] { return pair.a.path("a0").state != PathState::up; });
        flow.run(30);
        EXPECT_NE(pair.a.path("a0").state, PathState::up);
    }
    flow.until([&] { return pair.a.path("a0").state == PathState::up; });
    // The fault may have lowered its rate, and it is tried again only under a load that fills the other rail.
    pair.a.node->drain("a1").value();
    carries_more("a0");
    flow.finish();
}

const char* const two_rails = R"("@0", "@1")";

TEST(Failover, LocalCarrierLoss) {
    survive(o2ib("", two_rails), "rxelab carrier a 0 down", "rxelab carrier a 0 up");
}

TEST(Failover, RemoteCarrierLoss) {
    survive(o2ib("", two_rails), "rxelab carrier b 0 down", "rxelab carrier b 0 up");
}

TEST(Failover, Blackhole) { survive(o2ib("", two_rails), "rxelab blackhole 0 on", "rxelab blackhole 0 off"); }

TEST(Failover, AtomicsAreAppliedOnce) {
    // So little work fills no path, and would stay on whichever answered sooner.
    const std::string prefer_a0 = R"(udsp = [{src = "198.18.0.1\u0040o2ib"}])";  // Host replaces a bare @.
    const Pair pair{prefer_a0 + "\n" + o2ib("", two_rails), o2ib("", two_rails)};
    Adding adding{*pair.a.node, *pair.b.node};
    const auto copies = [&] { return pair.a.node->status().counters.copies_sent; };
    adding.until([&] { return pair.a.path("a0").sent > 2_KiB && pair.a.path("a1").state == PathState::up; });
    const auto before = copies();
    shell("rxelab blackhole 0 on");
    EXPECT_NO_THROW(
        adding.until([&] { return copies() > before || pair.a.path("a0").state != PathState::up; }));
    EXPECT_NO_THROW(adding.run(100));
    shell("rxelab blackhole 0 off");
    adding.until([&] { return pair.a.path("a0").state == PathState::up; });
    EXPECT_TRUE(adding.ends_exactly());
}

TEST(Failover, ToTcpAndBack) {
    survive(o2ib() + "[[net]]\nname = 'tcp'\ninterfaces = ['@1']\n", "rxelab blackhole 0 on",
            "rxelab blackhole 0 off");
}

TEST(Failover, TcpAsTheFallbackCarriesWorkOnlyWhileRdmaIsDown) {
    Pair pair{o2ib() + "[[net]]\nname = 'tcp'\ninterfaces = ['@1']\nfallback = true\n"};
    Flow flow{pair.a, pair.b, 48 * kib, 6};
    // Under emulation a sound rail is sometimes suspected, so look for a stretch in which it was not.
    const auto rdma_alone_carries_work = [&] {
        for (int attempt = 0; attempt < 20; ++attempt) {
            flow.until([&] { return pair.a.path("a0").state == PathState::up; });
            const auto blamed = pair.a.node->status().counters.paths_blamed;
            if (pair.a.path("a0").state != PathState::up) continue;
            const Bytes by_tcp = pair.a.path("a1").sent;
            flow.run(12);
            const Bytes more = pair.a.path("a1").sent - by_tcp;
            if (pair.a.node->status().counters.paths_blamed == blamed) return more < 48_KiB;
        }
        return false;
    };
    EXPECT_TRUE(rdma_alone_carries_work());
    shell("rxelab carrier a 0 down");
    const Bytes before = pair.a.path("a1").sent;
    EXPECT_NO_THROW(flow.until([&] { return pair.a.path("a1").sent > before + 512_KiB; }));
    shell("rxelab carrier a 0 up");
    EXPECT_TRUE(rdma_alone_carries_work());
    flow.finish();
}

TEST(Failover, AnAdapterVanishesAndReturns) {
    survive(o2ib("", two_rails), "timeout 30 rdma link delete rxe_a0",
            "rdma link add rxe_a0 type rxe netdev a0");
}

TEST(Health, LostPacketsPassTheErrorThreshold) {
    Pair pair{o2ib("error_threshold = 1")};
    Flow flow{pair.a, pair.b, 3 * kib, 32};
    flow.run(10);
    EXPECT_FALSE(pair.a.has_logged("errors a second"));
    shell("rxelab netem 0 loss 2%");
    EXPECT_NO_THROW(flow.until([&] { return pair.a.has_logged("rxe_a0 counts 1 or more errors a second"); }));
    shell("rxelab netem 0");
    flow.finish();
}

}  // namespace
}  // namespace railyard::test

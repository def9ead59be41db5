// How links are made, raced for, replaced and ended.
#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

#include "tests/socket/harness.hpp"

namespace railyard::test {
namespace {

using enum socklnd::ConnectionType;
using Links = Lab;

TEST_F(Links, NodesThatDialEachOtherEndWithOneSetWhoeverIsAhead) {
    Host& low = start({"lo:1"});
    Host& high = start({"lo:2"});
    for (unsigned round = 0; round < 16; ++round) {
        low.send(b, pattern(10));
        low.send(b, pattern(9000));
        high.send(a, pattern(10));
        high.send(a, pattern(9000));
        for (unsigned step = 0; step < 4; ++step)
            ((round >> step & 1U) != 0 ? low : high).turn(std::chrono::steady_clock::now());
        run_until([&] { return low.received() == 2 * (round + 1) && high.received() == 2 * (round + 1); });
        settle();
        EXPECT_EQ(count_sockets(), 2 * 3) << round;
        low.reset(b);
        high.reset(a);
        settle();
    }
    EXPECT_TRUE(low.notes.empty() && high.notes.empty());
}

TEST_F(Links, TheHigherNidRefusesARivalCallUntilItsOwnSeemsLost) {
    Host& host = start({"lo:2"});
    Raw listener = listen(a);
    host.send(a, pattern(1));
    Raw unanswered = listener.accept();
    std::ignore = unanswered.read(16 + 56);
    for (int attempt = 0; attempt < 3; ++attempt) EXPECT_EQ(call(a, b).read_hello().type, none);

    Raw taken = call(a, b);
    EXPECT_EQ(taken.read_hello().type, control);
    EXPECT_EQ(taken.read(97), frame(b, a, pattern(1)));
}

TEST_F(Links, TheLowerNidTakesARivalCallAndOutlivesItsOwn) {
    Host& host = start({"lo:1"});
    Raw listener = listen(b);
    host.send(b, pattern(1));
    Raw unanswered = listener.accept();
    std::ignore = unanswered.read(16);
    const std::uint64_t incarnation = unanswered.read_hello().incarnation;

    Raw taken = call(b, a);
    EXPECT_EQ(taken.read_hello().incarnation, incarnation);
    EXPECT_EQ(taken.read(97), frame(a, b, pattern(1)));
    unanswered.close();
    skip(1s);
    EXPECT_TRUE(host.notes.empty());
}

TEST_F(Links, ANewIncarnationReplacesTheLinkAtOnce) {
    Host& host = start({"lo:2"});
    Raw old = call(a, b, control, 1);
    std::ignore = old.read_hello();
    Raw fresh = call(a, b, control, 2);
    EXPECT_EQ(fresh.read_hello().type, control);
    EXPECT_EQ(old.read(), Octets{});
    EXPECT_EQ(host.notes.at(0).kind, RY_NOTE_CLOSED);

    host.send(a, pattern(1));
    EXPECT_EQ(fresh.read(97), frame(b, a, pattern(1)));
}

TEST_F(Links, CallsThatWereAbandonedInTheBacklogDisplaceNothing) {
    Host& caller = start({"lo:1"});
    Host& callee = start({"lo:2"});
    callee.is_stopped = true;
    for (int attempt = 0; attempt < 5; ++attempt) {
        caller.reset(b);
        caller.send(b, pattern(1));
        settle();
    }
    callee.is_stopped = false;
    run_until([&] { return callee.received() == 1; });
    EXPECT_TRUE(callee.notes.empty() && caller.notes.empty());
}

TEST_F(Links, OnlyTheHolderOfANidsAddressMayTakeItsLinkFromAnother) {
    Host& host = start({"lo:2"});
    const auto claim_a_from_c = [&](std::uint16_t port, ConnectionType type, std::uint64_t incarnation) {
        Raw raw = connect(c, port, b);
        raw.write(socklnd::encode_request(b.nid) +
                  socklnd::encode_hello({socklnd::Version::v3, a, b.nid, incarnation, type}));
        return raw;
    };
    Raw first = claim_a_from_c(1000, control, 1);
    EXPECT_EQ(first.read_hello().type, control);  // A kernel may call from any address of its card.
    Raw owner = call(a, b, control, 1);
    EXPECT_EQ(owner.read_hello().type, control);
    EXPECT_EQ(first.read(), Octets{});

    EXPECT_EQ(claim_a_from_c(1001, control, 2).read_hello().type, none);
    EXPECT_EQ(claim_a_from_c(1002, bulk_in, 1).read_hello().type, none);
    host.send(a, pattern(1));
    EXPECT_EQ(owner.read(97), frame(b, a, pattern(1)));
}

TEST_F(Links, CallersWithTheWrongNamesAreHungUpOn) {
    const Host& host = start({"lo:2"});
    const auto says = [&](const ry_nid& wanted, const ry_process& as) {
        Raw raw = connect(c, 0, b);
        raw.write(socklnd::encode_request(wanted) +
                  socklnd::encode_hello({socklnd::Version::v3, as, wanted, 1, control}));
        return raw.read();
    };
    EXPECT_EQ(says(process("198.18.0.2@tcp1").nid, {c.nid, 7001}), Octets{});
    EXPECT_TRUE(host.has_logged("it asks for 198.18.0.2@tcp1, and this is 198.18.0.2@tcp"));
    EXPECT_EQ(says(b.nid, {a.nid, 7001}), Octets{});
    EXPECT_TRUE(host.has_logged("must call from its NID's address"));
    EXPECT_EQ(says(b.nid, process("198.18.0.3@o2ib", 7001)), Octets{});
    EXPECT_TRUE(host.has_logged("its NID is on another net"));
}

TEST_F(Links, AResetIsSilentHereAndTheNextSendStartsAfresh) {
    Host& host = start({"lo:1"});
    Raw listener = listen(b);
    const Parcel& waiting = host.send(b, pattern(9000));
    Raw old = answer(listener, b);
    const std::uint64_t old_incarnation = last_hello.incarnation;
    const Raw unanswered_bulk = listener.accept();
    host.reset(b);
    EXPECT_EQ(old.read(), Octets{});

    host.send(b, pattern(1));
    EXPECT_EQ(answer(listener, b).read(97), frame(a, b, pattern(1)));
    EXPECT_NE(last_hello.incarnation, old_incarnation);
    EXPECT_EQ(waiting.outcome, RY_NEVER_LEFT);
    EXPECT_TRUE(host.notes.empty());
}

TEST_F(Links, ARefusalIsReportedAndLeavesNoBackOff) {
    Host& host = start({"lo:1"});
    const Parcel& refused = host.send(b, pattern(1));
    run_until([&] { return refused.outcome == RY_NEVER_LEFT; });
    EXPECT_EQ(host.notes.at(0).kind, RY_NOTE_REFUSED);
    EXPECT_EQ(host.notes.at(0).side, RY_SIDE_REMOTE);

    const Host& late = start({"lo:2"});
    host.send(b, pattern(1));
    run_until([&] { return late.received() == 1; });
}

TEST_F(Links, APeerThatCannotBeDialledFailsItsMessages) {
    Host& host = start({"lo:1"});
    for (const ry_process& peer : {ry_process{b.nid, 70000}, process("2001:2::2@tcp")}) {
        const Parcel& parcel = host.send(peer, pattern(1));
        run_until([&] { return parcel.outcome == RY_NEVER_LEFT; });
    }
    EXPECT_EQ(host.notes.at(0).cause, "the peer's PID is not a TCP port");
    EXPECT_EQ(host.notes.at(1).cause, "one address is IPv4 and the other IPv6");
}

TEST_F(Links, OnlyWithLargeNidsDoesIpv4CarryWhatIsRoutedForIpv6) {
    Host& router = start({"lo:2"});
    const ry_process far = process("2001:2::7@tcp1");
    const auto send_far = [&](Host& host) {
        Parcel& parcel = host.prepare(b, pattern(5000));
        parcel.header.dest = far;
        host.send(b, std::vector<ry_msg*>{&parcel});
        run_until([&] { return parcel.outcome.has_value(); });
        return parcel.outcome;
    };
    Host& usual = start({"lo:1"});
    EXPECT_EQ(send_far(usual), RY_NEVER_LEFT);
    EXPECT_TRUE(usual.has_logged("`large_nids`"));

    EXPECT_EQ(send_far(start({.interface = "lo:3", .tunables = {{"large_nids", "1"}}})), RY_DONE);
    run_until([&] { return router.received() == 1; });
    EXPECT_TRUE(wire::ProcessEqual{}(router.arrivals[0].arrival.header.dest, far));
}

TEST_F(Links, ADialOnlyPeerIsReachedByWhatItOpened) {
    Host& hidden = start({.interface = "lo:1", .pid = 0, .flags = RY_START_DIAL_ONLY});
    Host& server = start({"lo:2"});
    server.send(hidden.self(), pattern(1));
    run_until([&] { return !server.notes.empty(); });
    EXPECT_EQ(server.notes[0].kind, RY_NOTE_REFUSED);

    server.link_flags |= RY_LINK_NO_DIAL;
    const Parcel& early = server.send(hidden.self(), pattern(1));
    hidden.send(b, pattern(1));
    run_until([&] { return server.received() == 1; });
    server.send(hidden.self(), pattern(90000));
    run_until([&] { return hidden.received() == 1; });
    EXPECT_EQ(early.outcome, RY_NEVER_LEFT);
    EXPECT_EQ(server.notes.size(), 1U);
}

TEST_F(Links, WhatWasSentBeforeAShutdownArrivesBeforeTheNewsOfIt) {
    Host& leaver = start({"lo:1"});
    Host& stayer = start({"lo:2"});
    leaver.send(b, pattern(9000));
    run_until([&] { return stayer.received() == 1; });
    stayer.send(a, pattern(9000));  // It is never read, which must not turn the close into a reset.
    leaver.send(b, pattern(RY_MTU_BYTES / 2));
    leaver.shut_down();
    run_until([&] { return !stayer.notes.empty(); });
    EXPECT_EQ(stayer.received(), 2U);
    EXPECT_EQ(stayer.notes[0].cause, "the peer closed the connection");
    EXPECT_EQ(try_start({"lo:1"}).status, RY_OK);
}

TEST_F(Links, OneConnectionsEndClosesTheOthers) {
    const Host& host = start({"lo:2"});
    Raw first = call(a, b);
    Raw second = call(a, b, bulk_out);
    std::ignore = first.read_hello();
    std::ignore = second.read_hello();
    second.close();
    EXPECT_EQ(first.read(), Octets{});
    EXPECT_EQ(host.notes.size(), 1U);
}

TEST_F(Links, SixteenNodesOnEachOfTwoAddressesTalkAllToAll) {
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
    std::vector<Host*> hosts(32);
    for (std::size_t n = 0; n < hosts.size(); ++n) hosts[n] = &start({n < 16 ? "lo:1" : "lo:2", 0});
    for (Host* from : hosts) {
        for (const Host* to : hosts) {
            if (from != to) from->send(to->self(), pattern(2000));
        }
    }
    run_until(
        [&] { return std::ranges::all_of(hosts, [](const Host* host) { return host->received() == 31; }); });
    settle();
    EXPECT_EQ(count_sockets(), 32 * 31 * 3);
    for (const Host* host : hosts) EXPECT_TRUE(host->notes.empty());
}

TEST_F(Links, SilentCallersMakeRoomAndTimeOut) {
    start({"lo:2"});
    std::vector<Raw> silent;
    silent.reserve(256);
    for (int n = 0; n < 256; ++n) silent.push_back(connect(c, 0, b));
    EXPECT_EQ(call(a, b).read_hello().type, control);
    EXPECT_EQ(silent.front().read(), Octets{});
    EXPECT_FALSE(silent.back().is_readable());
    skip(5s);
    EXPECT_EQ(silent.back().read(), Octets{});
}

TEST_F(Links, ALackOfDescriptorsIsWaitedOutWithoutSpinning) {
    Host& host = start({"lo:2"});
    // UBSan needs a descriptor to look at a type for the first time.
    std::ignore = call(c, b).read_hello();
    run_until([&] { return !host.notes.empty(); });
    Raw raw = call(a, b);
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    const rlimit no_files{0, files.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &no_files);
    settle();
    ::setrlimit(RLIMIT_NOFILE, &files);

    EXPECT_TRUE(host.has_logged("ulimit -n"));
    EXPECT_EQ(raw.read_hello().type, control);
}

}  // namespace
}  // namespace railyard::test

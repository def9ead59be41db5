// The plugin against a peer that behaves as a kernel does, or worse.
#include <gtest/gtest.h>

#include <cstring>

#include "tests/o2ib/kernel_peer.hpp"

namespace railyard::test {
namespace {

using namespace o2ib;

constexpr std::uint32_t bulk = 20'000;

Message request(Type type, std::uint32_t length) {
    Message message{.type = type, .cookie = 0x1235};  // Odd, which must mean nothing in a kernel's.
    message.header.type = type == Type::get_request ? RY_GET : RY_PUT;
    message.header.payload_length = length;
    return message;
}

Reason reason_of(const std::optional<Reject>& reject) { return reject ? reject->reason : Reason{}; }

/// A kernel that has called us, and whose first message has come.
struct Connected {
    explicit Connected(const Written& settings = {}) : driver{settings} {
        if (kernel.dial()) throw std::runtime_error{"rejected"};
        driver.until([&] { return driver.log.find("connected to") != std::string::npos; });
    }
    /// The kernel's PUT, as far as our descriptor.
    Message begin_put(Parcel& sink) {
        kernel.send(request(Type::put_request, sink.buffer.length));
        driver.until([&] { return !driver.arrivals.empty(); });
        driver.recv(std::exchange(driver.arrivals, {}).front().token, &sink);
        return kernel.receive();
    }

    Driver driver;
    KernelPeer kernel{driver};
};

TEST(Calling, MendsItsRequestAfterEachReject) {
    Driver driver{{{"peer_credits", 16}}};
    KernelPeer kernel{driver};
    kernel.listen();
    const Parcel& put = driver.send(RY_PUT, pattern(10));

    const Message first = kernel.next_call();
    EXPECT_EQ(first.terms, (Terms{16, 257}));
    EXPECT_EQ(first.to, (End{kernel_nid, Stamp::unknown}));
    EXPECT_EQ(first.credits, 0);
    EXPECT_LT(kernel.caller_port, 1024);
    kernel.reject(Reason::depth);
    EXPECT_EQ(kernel.next_call().terms, (Terms{8, 257}));
    kernel.reject(Reason::fragments, {8, 32});
    for (const Reason reason : {Reason::stale, Reason::race, Reason::early}) {
        const Message again = kernel.next_call();
        EXPECT_EQ(again.terms, (Terms{8, 32}));
        EXPECT_EQ(again.from, first.from);
        EXPECT_EQ(again.to, kernel.self);
        kernel.reject(reason);
    }
    std::ignore = kernel.next_call();
    kernel.accept({8, 32});
    EXPECT_EQ(kernel.receive().header.payload_length, 10U);
    EXPECT_EQ(driver.outcome_of(put), RY_DONE);
    EXPECT_TRUE(driver.notes.empty());
    EXPECT_NE(driver.log.find("queue depth 8, 32 fragments"), std::string::npos) << driver.log;
}

TEST(Calling, FailsWithTheCause) {
    Driver driver{{{"connect_timeout", 2}}};
    KernelPeer kernel{driver};
    const auto cause_for = [&](const Parcel& put) {
        EXPECT_EQ(driver.outcome_of(put), RY_NEVER_LEFT);
        return driver.notes.size() == 1 ? std::exchange(driver.notes, {}).front() : "not one note";
    };
    EXPECT_EQ(cause_for(driver.send(RY_PUT, {})), "nobody listens there");

    kernel.listen();
    const Parcel& rejected = driver.send(RY_PUT, {});
    std::ignore = kernel.next_call();
    kernel.reject(Reason::no_resources);
    EXPECT_EQ(cause_for(rejected), "the peer has no resources for a connection");

    EXPECT_EQ(cause_for(driver.send(RY_PUT, {})), "the call got no answer in time");
}

TEST(Calling, KeepsBothConnectionsOfARace) {
    Driver driver;
    KernelPeer called{driver}, caller{driver};
    called.listen();
    driver.send(RY_PUT, {});
    std::ignore = called.next_call();
    ASSERT_FALSE(caller.dial());
    EXPECT_EQ(caller.receive().type, Type::immediate);
    called.accept();
    driver.send(RY_PUT, pattern(1));
    driver.send(RY_PUT, pattern(1));
    EXPECT_EQ(called.receive().header.payload_length + caller.receive().header.payload_length, 2U);
    EXPECT_TRUE(driver.notes.empty());
}

TEST(Answering, ACallerThatHasHungUpIsNoError) {
    Driver driver;
    KernelPeer kernel{driver};

    kernel.dial_and_hang_up();

    EXPECT_FALSE(kernel.dial());
    EXPECT_EQ(driver.errors, 0U) << driver.log;
}

TEST(Answering, RejectsWhatItMustAndLowersTheDepth) {
    Driver driver;
    KernelPeer kernel{driver};
    EXPECT_EQ(reason_of(kernel.dial({8, 257}, {our_nid + 7})), Reason::fatal);
    EXPECT_EQ(reason_of(kernel.dial({8, 257, 8192})), Reason::fatal);
    EXPECT_EQ(reason_of(kernel.dial({1, 257})), Reason::depth);
    const Reject stale = kernel.dial({8, 257}, {our_nid, Stamp{99}}).value_or(Reject{});
    EXPECT_EQ(stale.reason, Reason::stale);
    ASSERT_FALSE(kernel.dial({128, 64}, {our_nid, stale.stamp}));
    EXPECT_EQ(kernel.agreed, (Terms{8, 64}));
}

TEST(Answering, CanRequireAPrivilegedPort) {
    Driver driver{{{"require_privileged_port", 1}}};
    EXPECT_EQ(reason_of(KernelPeer{driver}.dial()), Reason::fatal);
}

TEST(Answering, ANewIncarnationEndsTheOldConnection) {
    Connected old;
    KernelPeer restarted{old.driver, 1'800'000'000'000'000};
    ASSERT_FALSE(restarted.dial());
    old.kernel.await_disconnect();
    old.driver.send(RY_PUT, {});
    EXPECT_EQ(restarted.receive().type, Type::immediate);
    EXPECT_EQ(old.driver.notes, std::vector<std::string>{"the peer has started afresh"});
}

TEST(Transfer, FillsTheFragmentsOfAShortDescriptorInOrder) {
    Connected link;
    const Octets data = pattern(RY_MTU_BYTES);
    const Parcel& put = link.driver.send(RY_PUT, data);
    const Message asked = link.kernel.receive();
    ASSERT_EQ(asked.type, Type::put_request);

    std::vector<Fragment> fragments;
    for (std::size_t index = most_fragments; index-- > 0;)
        fragments.push_back({reinterpret_cast<std::uintptr_t>(link.kernel.sink() + index * 4096), 1000});
    link.kernel.send({.type = Type::put_ack,
                      .cookie = asked.cookie,
                      .sink_cookie = 77,
                      .key = link.kernel.key(),
                      .fragments = fragments});
    const Message done = link.kernel.receive();
    EXPECT_EQ(done.cookie, 77U);
    EXPECT_EQ(done.status, 257'000);
    EXPECT_EQ(link.driver.outcome_of(put), RY_DONE);
    for (std::size_t index = 0; index < most_fragments; ++index) {
        const std::uint8_t* page = link.kernel.sink() + (most_fragments - 1 - index) * 4096;
        ASSERT_EQ(std::memcmp(page, &data[index * 1000], 1000), 0) << index;
        ASSERT_EQ(page[1000], 0);
    }
}

TEST(Transfer, AKeyCoversTheBufferAndDiesWithTheOperation) {
    for (const int windows : {1, 0}) {
        SCOPED_TRACE(windows);
        Connected link{{{"memory_windows", windows}}};
        Parcel& sink = link.driver.make(Octets(bulk));
        const Message ack = link.begin_put(sink);
        ASSERT_EQ(ack.fragments.size(), 1U);
        EXPECT_EQ(ack.fragments[0].address, reinterpret_cast<std::uintptr_t>(&sink.memory[Parcel::margin]));
        EXPECT_EQ(ack.fragments[0].length, bulk);
        EXPECT_EQ(ack.credits, 0) << "the credit is for the buffer of the DONE";
        link.kernel.start_write(ack, pattern(bulk));
        ASSERT_EQ(link.kernel.completion(), IBV_WC_SUCCESS);
        link.kernel.send({.type = Type::put_done, .cookie = ack.sink_cookie, .status = bulk});
        EXPECT_EQ(link.driver.outcome_of(sink), RY_DONE);

        link.kernel.start_write(ack, pattern(bulk, 2));
        EXPECT_NE(link.kernel.completion(), IBV_WC_SUCCESS);
        EXPECT_EQ(sink.bytes(), pattern(bulk));
    }
}

TEST(Transfer, ALateWriteDoesNotReachAFencedAndReusedBuffer) {
    for (const int windows : {1, 0}) {
        SCOPED_TRACE(windows);
        Connected link{{{"memory_windows", windows}}};
        Parcel& sink = link.driver.make(Octets(bulk));
        const Message ack = link.begin_put(sink);
        link.kernel.start_write(ack, pattern(bulk));
        ASSERT_EQ(link.kernel.completion(), IBV_WC_SUCCESS) << "the key is live";

        link.driver.fence(sink);
        EXPECT_EQ(link.driver.outcome_of(sink), RY_MAY_HAVE_ARRIVED);
        std::ranges::fill(sink.memory, 0x5a);
        link.kernel.start_write(ack, pattern(bulk, 2));
        EXPECT_NE(link.kernel.completion(), IBV_WC_SUCCESS);
        EXPECT_EQ(sink.bytes(), Octets(bulk, 0x5a));
    }
}

TEST(Transfer, AGetEndsByTheCountOfItsDone) {
    Connected link;
    const auto get = [&](std::int32_t status) -> const Parcel& {
        const Parcel& parcel = link.driver.send(RY_GET, Octets(bulk));
        link.kernel.send({.type = Type::get_done, .cookie = link.kernel.receive().cookie, .status = status});
        link.driver.outcome_of(parcel);
        return parcel;
    };
    EXPECT_EQ(get(123).fetched, 123U);
    EXPECT_EQ(get(-ENODATA).outcome, RY_DONE);
    EXPECT_EQ(get(bulk + 1).outcome, RY_MAY_HAVE_ARRIVED);
    EXPECT_EQ(link.driver.notes, std::vector<std::string>{"the peer sent a count beyond the buffer"});
}

TEST(Transfer, AnUnansweredOneTimesOut) {
    Connected link{{{"timeout", 1}}};
    EXPECT_EQ(link.driver.outcome_of(link.driver.send(RY_PUT, pattern(bulk))), RY_MAY_HAVE_ARRIVED);
    EXPECT_EQ(link.driver.notes, std::vector<std::string>{"a message timed out"});
}

TEST(Credits, TheLastIsKeptForPriority) {
    Connected link;
    for (std::size_t size = 1; size <= 8; ++size) link.driver.send(RY_PUT, pattern(size));
    for (std::uint32_t size = 1; size <= 7; ++size)
        EXPECT_EQ(link.kernel.receive().header.payload_length, size);
    link.driver.send(RY_PUT, pattern(99), RY_MSG_PRIORITY);
    EXPECT_EQ(link.kernel.receive().header.payload_length, 99U);
    link.kernel.send({.type = Type::noop, .credits = 2});
    EXPECT_EQ(link.kernel.receive().header.payload_length, 8U);
}

TEST(Credits, GoBackAtTheMarkAndKeepAliveWithout) {
    Connected link{{{"peer_credits_hiw", 6}, {"keepalive", 2}}};
    EXPECT_EQ(link.kernel.receive().type, Type::noop);
    link.driver.verdict = RY_CONSUMED;
    for (int count = 0; count < 6; ++count) link.kernel.send(request(Type::immediate, 0));
    EXPECT_EQ(link.kernel.receive().credits, 6);
}

TEST(Protocol, ABreachClosesTheConnection) {
    const std::map<std::string, Message> breaches{
        {"more credits than it had", {.type = Type::noop, .credits = 1}},
        {"an answer to no PUT of ours", {.type = Type::put_nak, .cookie = 4}},
        {"the end of no transfer of ours", {.type = Type::put_done, .cookie = ~std::uint64_t{0}}},
        {"a greeting on an open connection", {.type = Type::connect}},
    };
    for (const auto& [cause, message] : breaches) {
        Connected link;
        link.kernel.send(message);
        link.kernel.await_disconnect();
        EXPECT_EQ(link.driver.notes, std::vector<std::string>{"the peer sent " + cause});
    }
}

}  // namespace
}  // namespace railyard::test

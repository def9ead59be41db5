// Atomics, counters and triggers on real nodes, beside the user's own threads.
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <limits>
#include <thread>

#include "railyard/node.hpp"

namespace railyard {

void PrintTo(const AtomicValue& value, std::ostream* out) {
    *out << "type " << static_cast<int>(value.type()) << ", bits " << std::hex << value.bits();
}

namespace {

using Value = AtomicValue;

/// threads_test.cpp has given the process a network of its own.
class Words : public testing::Test {
protected:
    static constexpr Portal words_portal{7};

    static Node start_node() {
        Config config = Config::from_networks("tcp(lo)").value();
        config.pid = Pid::automatic;
        config.spin = 0us;
        return Node::start(config).value();
    }

    static Event ending(Endpoint& of, const Result<Ticket>& submitted) {
        const Ticket ticket = submitted.value();
        while (const auto event = of.wait()) {
            if (event->ticket == ticket && event->is_final()) return *event;
        }
        throw Failure{{Errc::shut_down}};
    }

    static void expose(Endpoint& by, const Buffer& memory, const Counter& counter = {}) {
        by.post({.portal = words_portal,
                 .memory = memory,
                 .access = Access::atomic | Access::put,
                 .uses = Post::unlimited,
                 .quiet = true,
                 .counter = counter})
            .value();
    }

    Event run(Atomic atomic, const PeerId& to) {
        atomic.to = to;
        atomic.portal = words_portal;
        return ending(endpoint, endpoint.atomic(std::move(atomic)));
    }

    std::array<std::uint64_t, 2> words{};
    Node target = start_node();
    Node node = start_node();
    PeerId peer = node.add_peer(target.address()).value();
    Endpoint owner = target.open({.max_events = 4});
    Endpoint endpoint = node.open();
};

TEST_F(Words, EachOperationGivesItsResultOverTcpAndLo) {
    struct Case {
        Value before;
        AtomicOp op;
        Value operand;
        Value after;
        Value compare{};
    };
    using enum AtomicOp;
    const Value nan = Value::f64(std::numeric_limits<double>::quiet_NaN());
    const std::vector<Case> cases{
        {Value::u32(0xffffffff), sum, Value::u32(2), Value::u32(1)},
        {Value::i32(0x7fffffff), sum, Value::i32(1), Value::i32(-0x7fffffff - 1)},
        {Value::u64(0xffffffff), sum, Value::u64(2), Value::u64(0x100000001)},
        {Value::i64(5), sum, Value::i64(-7), Value::i64(-2)},
        {Value::f64(1.5), sum, Value::f64(0.25), Value::f64(1.75)},
        {Value::i32(-3), product, Value::i32(4), Value::i32(-12)},
        {Value::u64(0x8000000000000001), product, Value::u64(2), Value::u64(2)},
        {Value::f64(1.5), product, Value::f64(-2), Value::f64(-3)},
        {Value::i32(1), min, Value::i32(-1), Value::i32(-1)},
        {Value::u32(1), min, Value::u32(0xffffffff), Value::u32(1)},
        {Value::i64(1), max, Value::i64(-1), Value::i64(1)},
        {Value::u64(1), max, Value::u64(~0ULL), Value::u64(~0ULL)},
        {Value::f64(-1), min, Value::f64(-2), Value::f64(-2)},
        {Value::f64(-2), max, Value::f64(-1), Value::f64(-1)},
        {Value::f64(1), max, nan, Value::f64(1)},
        {nan, min, Value::f64(1), nan},
        {Value::u32(0b1100), bit_and, Value::u32(0b1010), Value::u32(0b1000)},
        {Value::i64(0b1100), bit_or, Value::i64(0b1010), Value::i64(0b1110)},
        {Value::u64(0b1100), bit_xor, Value::u64(0b1010), Value::u64(0b0110)},
        {Value::i32(-1), AtomicOp::read, Value::i32(9), Value::i32(-1)},
        {Value::i32(-1), compare_and_swap, Value::i32(9), Value::i32(9), Value::i32(-1)},
        {Value::u64(1), compare_and_swap, Value::u64(9), Value::u64(1), Value::u64(0x100000001)},
        {nan, compare_and_swap, Value::f64(9), Value::f64(9), nan},
        {Value::f64(0.0), compare_and_swap, Value::f64(9), Value::f64(0.0), Value::f64(-0.0)},
    };
    std::uint64_t own = 0;
    Endpoint local = node.open();
    expose(local, std::span{&own, 1});
    expose(owner, words);  // It takes no events, and has room for only four.

    for (const PeerId& to : {peer, PeerId{Nid::loopback(), node.address().pid}}) {
        for (const Case& each : cases) {
            SCOPED_TRACE(&each - cases.data());
            run({.op = AtomicOp::swap, .operand = each.before}, to);
            const Event event = run({.op = each.op, .operand = each.operand, .compare = each.compare}, to);
            ASSERT_EQ(event.error, Errc::none);
            EXPECT_EQ(event.kind, EventKind::atomic_done);
            EXPECT_EQ(event.old_value, each.before);
            EXPECT_EQ(run({.op = AtomicOp::read, .operand = each.operand}, to).old_value, each.after);
        }
    }
    EXPECT_FALSE(owner.poll());
}

TEST_F(Words, TwoNodesAndAThreadUpdateOneWord) {
    constexpr std::uint64_t each = 2000;
    Node second = start_node();
    Endpoint second_owner = second.open();
    expose(owner, words);
    expose(second_owner, words);
    std::uint64_t by_thread = 0;
    {
        const std::jthread adder{[&](const std::stop_token& stop) {
            for (; !stop.stop_requested(); ++by_thread) ++std::atomic_ref{words[0]};
        }};
        for (const PeerId& to : {peer, node.add_peer(second.address()).value()}) {
            for (std::uint64_t count = 0; count < each; ++count)
                endpoint.atomic({.to = to, .portal = words_portal, .operand = Value::u64(1)}).value();
        }
        for (std::uint64_t count = 0; count < 2 * each; ++count)
            ASSERT_TRUE(endpoint.wait().value_or(Event{}).ok());
    }
    EXPECT_EQ(std::atomic_ref{words[0]}.load(), by_thread + 2 * each);
}

TEST_F(Words, PeersThatComeAndGoDoNotCloseAQuietBuffer) {
    expose(owner, std::span{words});
    Endpoint watcher = target.open();
    for (std::uint64_t visitor = 0; visitor < 6; ++visitor) {  // More than the owner's `max_events`.
        Node brief = start_node();
        Endpoint visiting = brief.open();
        const Event added = ending(visiting, visiting.atomic({.to = brief.add_peer(target.address()).value(),
                                                              .portal = words_portal,
                                                              .operand = Value::u64(1),
                                                              .timeout = 20s}));
        ASSERT_EQ(added.error, Errc::none) << "visitor " << visitor;
        EXPECT_EQ(added.old_value, Value::u64(visitor));
        brief.stop();
        ASSERT_EQ(watcher.wait().value_or(Event{}).kind, EventKind::peer_ended);
    }
}

TEST_F(Words, AnAddressThatIsNotAlignedIsRefusedByTheTarget) {
    expose(owner, std::as_writable_bytes(std::span{words}).subspan(4));

    const Event refused = run({.operand = Value::u64(1)}, peer);

    EXPECT_EQ(refused.error, Errc::invalid_argument);
    EXPECT_EQ(refused.outcome, Outcome::not_carried_out);
    EXPECT_TRUE(run({.operand = Value::u32(1)}, peer).ok());
}

TEST_F(Words, BadArgumentsAreRefusedWithTheirCause) {
    const auto cause = [](const Result<Ticket>& result) {
        return !result && result.error().code == Errc::invalid_argument ? result.error().cause : "accepted";
    };
    const Counter foreign = target.make_counter();
    const auto askew = std::as_writable_bytes(std::span{words}).subspan(1, 8);
    const std::vector<std::pair<Atomic, std::string>> mistakes{
        {{.op = AtomicOp::bit_or, .operand = Value::f64(1)}, "no meaning"},
        {{.op = AtomicOp{}}, "no meaning"},
        {{.op = AtomicOp::compare_and_swap, .operand = Value::i32(1)}, "another type"},
        {{.offset = 4_B}, "8 bytes cannot be at offset 4"},
        {{.operand_from = words}, "not one aligned word"},
        {{.operand_from = askew}, "not one aligned word"},
        {{.counter = foreign}, "another node's"},
        {{.trigger = {foreign, 1}}, "another node's"},
        {{.trigger = {.threshold = 1}}, "no counter"},
    };
    for (auto [atomic, expected] : mistakes) {
        atomic.portal = words_portal;
        EXPECT_PRED_FORMAT2(testing::IsSubstring, expected, cause(endpoint.atomic(atomic)));
    }
    EXPECT_PRED_FORMAT2(
        testing::IsSubstring, "aligned word",
        cause(endpoint.post({.portal = words_portal, .memory = askew, .access = Access::atomic})));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "another node's",
                        cause(endpoint.post({.portal = words_portal, .counter = foreign})));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "no counter", cause(endpoint.alarm(Trigger{}, 1s)));
}

TEST_F(Words, TriggeredOperationsReadTheirMemoryWhenTheyStart) {
    std::uint64_t source = 1;
    const Counter ready = node.make_counter();
    const Counter arrived = target.make_counter();
    expose(owner, words, arrived);
    Endpoint sender = node.open();
    const std::span word{&source, 1};
    sender.put({.to = peer, .portal = words_portal, .data = word, .trigger = {ready, 1}}).value();
    sender
        .atomic(
            {.to = peer, .portal = words_portal, .offset = 8_B, .operand_from = word, .trigger = {ready, 1}})
        .value();
    // The loop has seen them, and the path is open.
    EXPECT_EQ(run({.match_bits = 1}, peer).error, Errc::no_match);

    source = 42;
    ready.add();

    while (arrived.successes() < 2)
        std::this_thread::yield();  // No event and no call orders the reads below.
    EXPECT_EQ(words, (std::array<std::uint64_t, 2>{42, 42}));
}

TEST_F(Words, AnAlarmWaitsForACounter) {
    const Counter counter = node.make_counter();
    const auto third = endpoint.alarm({counter, 3}, Duration::max());
    counter.add(2);
    EXPECT_EQ(ending(endpoint, endpoint.alarm({counter, 2}, Duration::max())).error, Errc::none);
    EXPECT_EQ(ending(endpoint, endpoint.alarm({counter, 3}, 1ms)).error, Errc::timed_out);

    counter.add(~std::uint64_t{0});

    EXPECT_EQ(ending(endpoint, third).error, Errc::none);
    EXPECT_EQ(counter.successes(), ~std::uint64_t{0});
}

TEST_F(Words, ACounterAndWhatWaitsForItMayOutliveEachOther) {
    Counter survivor;
    {
        Node brief = start_node();
        survivor = brief.make_counter();
        survivor.add(5);
        Endpoint waiting = brief.open();
        const auto orphan =
            waiting.put({.to = peer, .portal = words_portal, .trigger = {brief.make_counter(), 1}});
        brief.stop();
        const Event event = ending(waiting, orphan);
        EXPECT_EQ(event.error, Errc::shut_down);
        EXPECT_EQ(event.outcome, Outcome::not_carried_out);
    }
    survivor.add();
    EXPECT_EQ(survivor.successes(), 5U);
}

}  // namespace
}  // namespace railyard

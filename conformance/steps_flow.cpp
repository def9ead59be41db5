// The steps on when messages move: queues, sleep, and who may dial.
#include "conformance/bench.hpp"
#include "conformance/steps.hpp"

namespace railyard::conformance {
namespace {

void await_sleep(Bench& bench) {
    bench.await(Rule::idle, "the idle interfaces to let the loop sleep",
                [&] { return bench.a.is_asleep() && bench.b.is_asleep(); });
}

/// More messages than any usual number of credits, of all kinds.
std::vector<Message*> flood(Bench& bench, Host& from, Answer answer) {
    constexpr std::uint32_t count = 300;
    std::vector<Message*> sent;
    for (std::uint32_t i = 0; i < count; ++i) {
        const std::uint32_t size = i % 10 < 2 ? medium_size : i;
        sent.push_back(&bench.enqueue(from, i % 5 == 0 ? get(size, answer) : put(size, answer)));
    }
    return sent;
}

}  // namespace

void check_priority(Trial& trial) {
    Bench bench{trial, "a priority PUT behind bulk that the peer is slow to take"};
    bench.connect();
    const std::vector<Message*> bulk = bench.congest();
    const Message& urgent = bench.send(bench.a, {.near = {2048}, .flags = RY_MSG_PRIORITY});
    // A plugin that holds little has no queue to pass.
    const bool has_queue = urgent.near.is_held && bench.a.held() > Bench::enough_stuck;
    bench.linger(5ms);
    bench.b.is_frozen = false;
    bench.await_arrival(urgent);
    const bool has_passed = std::ranges::any_of(
        bulk, [&](const Message* one) { return !one->far.outcome || one->received_at > urgent.arrived_at; });
    trial.record.require(has_passed || !has_queue, Rule::priority,
                         "it arrived only after all {} large PUTs before it were received", bulk.size());
    bench.complete(urgent);
    for (const Message* message : bulk) bench.complete(*message);
}

void check_sleep(Trial& trial) {
    Bench bench{trial, "both interfaces sleep whenever they may"};
    bench.a.may_sleep = bench.b.may_sleep = true;
    for (const Plan& plan : {put(small_size), put(small_size), get(medium_size), put(large_size)}) {
        for (Host* from : {&bench.a, &bench.b}) {
            await_sleep(bench);
            bench.complete(bench.send(*from, plan), Rule::wake_up);
        }
    }
    trial.set_scene("a message comes between the last poll and arm");
    for (const Plan& plan : {put(small_size), put(medium_size)}) {
        bench.b.may_sleep = false;
        bench.deliver(bench.a, put(small_size));  // This uses up the last arm.
        bench.linger(5ms);
        bench.b.is_frozen = true;
        const Message& message = bench.send(bench.a, plan);
        bench.linger(20ms);
        bench.b.may_sleep = true;
        bench.b.arm();
        bench.b.is_frozen = false;
        bench.complete(message, Rule::wake_up);
    }
    trial.set_scene("arm comes straight after send or recv, with no poll between");
    await_sleep(bench);
    Message& held = bench.send(bench.a, put(medium_size, Answer::hold));
    bench.a.arm();
    bench.await(Rule::wake_up, "a PUT to come to parse", [&] { return held.has_arrived; });
    await_sleep(bench);
    bench.b.answer(held);
    bench.b.arm();
    bench.complete(held, Rule::wake_up);
}

void check_query(Trial& trial) {
    if (trial.driver().query == nullptr) return;
    Bench bench{trial, "a link before and after a PUT"};
    const auto ask = [&] { return bench.a.query(bench.b.process()); };
    trial.record.require(!ask(), Rule::query, "it gave RY_OK for a link that was never made");
    bench.connect();
    const std::optional<ry_link_facts> before = ask();
    if (!before) trial.record.fail(Rule::query, "it failed for a link that has just carried messages");
    bench.deliver(bench.a, put(medium_size));
    bench.await(Rule::query, "`moved_bytes` to rise, and `silent_ns` to be 0, after a PUT was received", [&] {
        const std::optional<ry_link_facts> after = ask();
        return after && after->moved_bytes > before->moved_bytes && after->silent_ns == 0;
    });
}

void check_no_dial(Trial& trial) {
    const auto without_dialling = [](Plan plan) {
        plan.link_flags = RY_LINK_NO_DIAL;
        return plan;
    };
    {
        Bench bench{trial, "RY_LINK_NO_DIAL, to a peer that has opened nothing"};
        const Message& message = bench.send(bench.a, without_dialling(put(small_size)));
        bench.await(Rule::no_dial, "the PUT to end", [&] { return message.near.outcome.has_value(); });
        trial.record.require(message.near.outcome == RY_NEVER_LEFT, Rule::no_dial, "the PUT ended {}",
                             name_of(message.near.outcome.value_or(RY_DONE)));
    }
    Bench bench{trial, "RY_LINK_NO_DIAL, to a peer with RY_START_DIAL_ONLY that has called",
                RY_START_DIAL_ONLY};
    bench.deliver(bench.b, put(small_size));
    for (const Plan& plan : {put(small_size), put(medium_size), get(medium_size)}) {
        bench.complete(bench.send(bench.a, without_dialling(plan)), Rule::no_dial);
    }
}

void check_back_pressure(Trial& trial) {
    Bench bench{trial, "a flood to a peer that has stopped for a while"};
    bench.connect();
    std::vector<Message*> sent = bench.congest();
    std::ranges::copy(flood(bench, bench.a, Answer::take), std::back_inserter(sent));
    bench.linger(50ms);
    bench.b.is_frozen = false;
    for (const Message* message : sent) bench.complete(*message);

    trial.set_scene("a flood each way, with every recv late and the newest first");
    const std::vector<Message*> to_b = flood(bench, bench.a, Answer::hold);
    const std::vector<Message*> to_a = flood(bench, bench.b, Answer::hold);
    bench.linger(20ms);
    bench.wait(trial.options.timeout, [&] {
        bool is_over = true;
        for (std::size_t i = to_b.size(); i-- > 0;) {
            bench.b.answer(*to_b[i]);
            bench.a.answer(*to_a[i]);
            is_over = is_over && to_b[i]->is_over() && to_a[i]->is_over();
        }
        return is_over;
    });
    for (std::size_t i = 0; i < to_b.size(); ++i) {
        bench.complete(*to_b[i]);
        bench.complete(*to_a[i]);
    }
}

}  // namespace railyard::conformance

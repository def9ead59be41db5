// The steps that break things off. The hosts check each outcome, and that memory is left alone afterwards.
#include "conformance/bench.hpp"
#include "conformance/steps.hpp"

namespace railyard::conformance {
namespace {

/// How far a message has come.
enum class Stage : std::uint8_t { dialling, sent, held, answered, moving };

std::string scene_of(const char* action, const Plan& plan, Stage stage) {
    constexpr std::array words{"whose link is still being made", "that the peer has not looked at",
                               "that awaits its recv", "just after its recv", "on its way"};
    return fmt::format("{} {} {}", action, plan.to_string(), words.at(static_cast<std::size_t>(stage)));
}

/// Sends a message from `a`, and brings it that far.
Message& advance(Bench& bench, Plan plan, Stage stage) {
    if (stage != Stage::dialling) bench.connect();
    plan.answer = Answer::hold;
    Message& message = bench.send(bench.a, plan);
    if (stage <= Stage::sent) return message;
    bench.await_arrival(message);
    if (stage >= Stage::answered) bench.b.answer(message);
    if (stage == Stage::moving) {
        bench.b.turn();
        bench.a.turn();
    }
    return message;
}

Plan in_region(Plan plan) {
    plan.near.registered = Registered::wholly;
    return plan;
}

/// With the peer frozen, so that it cannot help. Then the peer goes on, and may read or write late.
void fence_alone(Bench& bench, Host& host, Loan& loan) {
    (&host == &bench.a ? bench.b : bench.a).is_frozen = true;
    host.fence(loan);
    bench.await_release(host, [&] { return !loan.is_held; });
    bench.recover();
}

void fence_among_others(Trial& trial, std::size_t first) {
    Bench bench{trial, "fencing every other PUT of a queue that is stuck"};
    bench.connect();
    const std::vector<Message*> sent = bench.congest();
    for (std::size_t i = first; i < sent.size(); i += 2) bench.a.fence(sent[i]->near);
    bench.await_release(bench.a, [&] {
        return std::ranges::none_of(sent,
                                    [](Message* one) { return one->near.is_fenced && one->near.is_held; });
    });
    bench.recover();
}

/// Each end has a receive under way or awaited, and `a` has a queue.
void entangle(Bench& bench) {
    bench.connect();
    Message& inbound = bench.send(bench.b, put(large_size, Answer::hold));
    bench.await_arrival(inbound);
    bench.await_arrival(bench.send(bench.a, in_region(get(medium_size, Answer::hold))));
    bench.congest();
    bench.a.answer(inbound);
}

void reset_alone(Trial& trial, Bench& bench, Host& host, Host& peer) {
    peer.is_frozen = true;
    host.is_frozen = false;
    host.reset_link(peer.process());
    bench.await_release(host, [&] { return host.held() == 0; });
    bench.linger(10ms);
    trial.record.require(host.breaks() == 0, Rule::ctl, "a note of a broken link followed the reset");
}

}  // namespace

void check_no_listener(Trial& trial) {
    Bench bench{trial, "sending to an interface that has shut down"};
    bench.b.shut_down();
    bench.a.must_explain_failures = true;
    for (const Plan& plan : {put(small_size), put(medium_size), get(medium_size)})
        bench.enqueue(bench.a, plan);
    // Not every transport hears that nobody listens. Then the messages wait, until their fence.
    bench.wind_up();
    bench.a.must_explain_failures = false;

    trial.set_scene("sending to that interface once it is back, after a reset of the link");
    bench.start(bench.b, bench.b.info().pid).value();
    bench.a.reset_link(bench.b.process());
    bench.connect();
}

void check_send_fences(Trial& trial) {
    using enum Stage;
    for (const auto& [plan, stage] : {std::pair{put(small_size), dialling},
                                      {get(medium_size), dialling},
                                      {put(small_size), sent},
                                      {put(large_size), sent},
                                      {in_region(get(medium_size)), sent},
                                      {in_region(put(medium_size)), held},
                                      {get(medium_size), held},
                                      {put(large_size), answered},
                                      {in_region(get(large_size)), answered},
                                      {in_region(put(large_size)), moving},
                                      {get(large_size), moving}}) {
        Bench bench{trial, scene_of("fencing the send of", plan, stage)};
        fence_alone(bench, bench.a, advance(bench, plan, stage).near);
    }
    fence_among_others(trial, 0);
    fence_among_others(trial, 1);
}

void check_receive_fences(Trial& trial) {
    using enum Stage;
    for (const auto& [plan, stage] : {std::pair{put(small_size), answered},
                                      {put(medium_size), answered},
                                      {in_region(put(large_size)), answered},
                                      {put(RY_MTU_BYTES), moving},
                                      {in_region(get(large_size)), answered},
                                      {get(large_size), moving}}) {
        Bench bench{trial, scene_of("fencing the recv of", plan, stage)};
        fence_alone(bench, bench.b, advance(bench, plan, stage).far);
    }
}

void check_reset(Trial& trial) {
    {
        Bench bench{trial, "resetting a link that does not exist, and one that is idle"};
        const ry_process peer = bench.b.process();
        trial.record.require(bench.a.ctl(RY_CTL_NEVER_ASSIGNED, &peer) == RY_UNSUPPORTED, Rule::ctl,
                             "it did not answer RY_UNSUPPORTED to a command that does not exist");
        bench.a.reset_link(peer);
        bench.connect();
        reset_alone(trial, bench, bench.a, bench.b);
        bench.recover();
    }
    for (const bool is_sender : {true, false}) {
        Bench bench{trial, is_sender ? "resetting a link with sends and a receive under way"
                                     : "resetting a link, and then answering what had arrived on it"};
        entangle(bench);
        reset_alone(trial, bench, is_sender ? bench.a : bench.b, is_sender ? bench.b : bench.a);
        bench.recover();
    }
    Bench bench{trial, "parse gives RY_FATAL"};
    bench.await_arrival(bench.send(bench.a, put(medium_size, Answer::fatal)));
    bench.recover();
}

void check_shutdown(Trial& trial) {
    {
        Bench bench{trial, "shutting down just after a PUT ended RY_DONE"};
        bench.connect();
        bench.b.is_frozen = true;
        const Message& last = bench.send(bench.a, put(small_size, Answer::consume));
        const auto is_sent = [&] { return last.near.outcome.has_value(); };
        bench.b.is_frozen = bench.wait(50ms, is_sent);  // Some transports need the peer for that.
        bench.await(Rule::finalize, "the PUT's finalize", is_sent);
        bench.a.shut_down();
        bench.b.is_frozen = false;
        bench.complete(last, Rule::shutdown);
    }
    {
        Bench bench{trial, "shutting down while a link is being made"};
        advance(bench, put(medium_size), Stage::dialling);
        bench.a.turn();
        bench.a.shut_down();
        bench.wind_up();
        bench.linger(10ms);
    }
    for (const bool is_sender : {true, false}) {
        Bench bench{trial, is_sender ? "shutting down with sends and a receive under way"
                                     : "shutting down with an arrival unanswered, and more to come"};
        entangle(bench);
        Host& leaver = is_sender ? bench.a : bench.b;
        Host& survivor = is_sender ? bench.b : bench.a;
        leaver.shut_down();
        bench.wind_up();

        bench.start(leaver, leaver.info().pid).value();
        survivor.reset_link(leaver.process());
        bench.recover();
    }
}

}  // namespace railyard::conformance

#include "conformance/bench.hpp"

#include "conf/wording.hpp"
#include "wire/nid.hpp"

namespace railyard::conformance {

Bench::Bench(Trial& trial, const std::string& scene, std::uint32_t start_flags_of_b)
    : trial_{trial}, arena_{trial.record}, a{trial, messages_, "a"}, b{trial, messages_, "b"} {
    trial.set_scene(scene);
    trial.record.line_count = 0;
    const auto require_started = [&](const Result<void>& started) {
        if (!started) trial.record.refuse(started.error());
    };
    require_started(start(a));
    require_started(start(b, 0, start_flags_of_b));
    if (!wire::ProcessEqual{}(a.process(), b.process())) return;
    trial.record.refuse(conf::bad_config(
        "--interface", "both interfaces started as " + wire::from_abi(a.process()).to_string(),
        "name two with different addresses, or make startup pick a free PID when it is given 0"));
}

Bench::~Bench() {
    a.shut_down();
    b.shut_down();
    for (Message& message : messages_) {
        for (Loan* loan : {&message.near, &message.far}) {
            if (loan->unseal()) continue;
            trial_.record.fail(
                Rule::hands_off,
                fmt::format("the {}'s memory for {} was written after it was given back",
                            loan == &message.near ? "sender" : "receiver", message.plan.to_string()));
        }
    }
    trial_.check_descriptors();
}

Result<void> Bench::start(Host& host, std::uint32_t pid, std::uint32_t flags) {
    const std::string& name =
        &host == &a ? trial_.options.interfaces.front() : trial_.options.interfaces.back();
    if (auto started = host.start(name, pid, flags); !started) return started;
    wait(trial_.patience(), [&] { return host.info().state != RY_NI_DOWN; });
    if (host.info().state == RY_NI_UP) return {};
    const char* state = host.info().state == RY_NI_ABSENT ? "absent" : "down, or has no address";
    return conf::bad_config("--interface",
                            fmt::format("the plugin says that {} is {}", conf::quote(name), state),
                            "name an interface that is up, and of the kind that this plugin drives");
}

// ---- Traffic ----

Message& Bench::enqueue(Host& from, const Plan& plan) {
    Host& to = other(from);
    Message& message =
        messages_.emplace_back(trial_.record, arena_, plan, messages_.size(), from.process(), to.process());
    from.register_memory(message.near);
    to.register_memory(message.far);
    from.enqueue(message);
    if (message.is_get()) unanswered_gets_.push_back(&message);
    return message;
}

Message& Bench::send(Host& from, const Plan& plan) {
    Message& message = enqueue(from, plan);
    from.feed();
    return message;
}

Host& Bench::receiver_of(const Message& message) {
    return wire::ProcessEqual{}(message.to, a.process()) ? a : b;
}

void Bench::reply_to_gets() {
    for (Message* request : std::exchange(unanswered_gets_, {})) {
        Host& target = receiver_of(*request);
        if (!request->has_arrived || request->token) {
            unanswered_gets_.push_back(request);
        } else if (request->is_served && !request->is_fetch && a.is_running() && b.is_running()) {
            const Shape source = request->plan.far.value_or(request->plan.near);
            Shape sink = request->plan.near;
            sink.spare += sink.length - source.length;
            sink.length = source.length;
            request->reply = &enqueue(target, {.type = RY_REPLY, .near = source, .far = sink});
        }
    }
}

void Bench::complete(const Message& message, Rule rule) {
    if (!wait(trial_.options.timeout, [&] { return message.is_over(); })) {
        const Message& stuck = message.reply != nullptr && message.near.outcome ? *message.reply : message;
        const bool is_unfinalized = stuck.has_arrived && rule == Rule::delivery;
        const char* missing = !stuck.has_arrived  ? "never came to parse"
                              : stuck.far.is_held ? "arrived, but its recv was never finalized"
                                                  : "arrived, but its send was never finalized";
        trial_.record.require(!a.awaits_room() && !b.awaits_room(), Rule::room,
                              "send turned messages down, and then nothing said that it had room");
        trial_.record.fail(is_unfinalized ? Rule::finalize : rule,
                           fmt::format("{} {}, within --timeout", stuck.plan.to_string(), missing));
    }
    message.require_success();
}

void Bench::await_arrival(const Message& message) {
    await(Rule::delivery, message.plan.to_string() + " to come to parse",
          [&] { return message.has_arrived || message.has_failed(); });
    if (!message.has_arrived) message.require_success();
}

void Bench::connect() {
    deliver(a, put(medium_size));
    deliver(b, put(medium_size));
}

std::vector<Message*> Bench::congest() {
    constexpr std::size_t most = 40;
    b.is_frozen = true;
    std::vector<Message*> sent;
    while (a.held() < enough_stuck && a.queued() == 0 && sent.size() < most) {
        sent.push_back(&send(a, put(large_size)));
        wait(5ms, [&] { return a.held() == 0; });
    }
    return sent;
}

// ---- After a fault ----

void Bench::wind_up() {
    a.is_frozen = b.is_frozen = false;
    const auto is_quiet = [&] {
        for (Message& message : messages_) receiver_of(message).answer(message);
        return a.held() + a.queued() + b.held() + b.queued() == 0;
    };
    if (wait(trial_.patience(), is_quiet)) return;
    for (Host* host : {&a, &b}) {
        await_release(*host, [&] {
            host->fence_all();
            return host->held() == 0;
        });
    }
}

void Bench::recover() {
    wind_up();
    probe(a);
    probe(b);
}

/// The first tries may still meet the old link. They may fail, or be lost with a note, but not vanish.
void Bench::probe(Host& from) {
    constexpr int tries = 8;
    for (int tried = 1; tried <= tries; ++tried) {
        const std::size_t breaks = from.breaks();
        const Message& message = send(from, put(medium_size));
        await(Rule::delivery, "a new PUT to arrive or fail, or for a note that its link broke", [&] {
            for (Message& late : messages_) receiver_of(late).answer(late);
            return message.is_over() || from.breaks() != breaks;
        });
        if (message.is_over() && !message.has_failed()) return;
        wind_up();
        linger(tried * tried * 10ms);
    }
    trial_.record.fail(Rule::delivery, fmt::format("afterwards, {} new PUTs in a row failed", tries));
}

// ---- The loop ----

bool Bench::turn() {
    ++trial_.record.heartbeat;
    const bool a_was_busy = a.turn();
    const bool b_was_busy = b.turn();
    reply_to_gets();
    return a_was_busy || b_was_busy;
}

bool Bench::wait(Duration longest, const Condition& is_done) {
    const auto clock = std::chrono::steady_clock::now;
    TimePoint last_progress = clock();
    while (!is_done()) {
        const TimePoint began = clock();
        const std::uint64_t before = a.progress() + b.progress();
        if (!turn()) std::this_thread::sleep_for(250us);
        if (a.progress() + b.progress() != before) last_progress = clock();
        if (began - last_progress > longest) return is_done();
    }
    return true;
}

void Bench::linger(Duration time) {
    wait(time, [] { return false; });
}

void Bench::await(Rule rule, const std::string& what, const Condition& is_done) {
    trial_.record.require(wait(trial_.options.timeout, is_done), rule, "--timeout passed in waiting for {}",
                          what);
}

void Bench::await_release(Host& host, const Condition& is_done) {
    // The host's own deadline for each message comes first, and says more.
    const bool is_released = wait(Duration{host.info().fence_ns} + trial_.options.timeout, is_done);
    trial_.record.require(is_released, Rule::fence, "it still holds {} messages", host.held());
}

}  // namespace railyard::conformance

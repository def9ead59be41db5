// The steps that move data over a sound link.
#include "conformance/bench.hpp"
#include "conformance/steps.hpp"

namespace railyard::conformance {
namespace {

constexpr std::array<std::uint32_t, 2> put_and_get{RY_PUT, RY_GET};

struct Layout {
    const char* name;
    Shape source;
    Shape sink;
};

constexpr std::uint32_t page = 4096;
constexpr std::array layouts{
    Layout{"a few bytes inside a segment", {13, 0, 5, 7}, {13, 0, 3, 9}},
    Layout{"257 segments of one byte", {RY_MAX_SEGMENTS, 1}, {RY_MAX_SEGMENTS, 1}},
    Layout{
        "the largest inline payload, in pieces", {RY_INLINE_BYTES, 17, 16}, {RY_INLINE_BYTES, 1001, 1, 50}},
    Layout{"just too large to be inline, in pieces", {RY_INLINE_BYTES + 1, 16, 3}, {RY_INLINE_BYTES + 1, 19}},
    Layout{"a window inside one segment", {medium_size, 0, 4097, 999}, {medium_size, 0, 1, 4099}},
    Layout{"scattered to contiguous", {70'001, 1023, 1022}, {70'001}},
    Layout{"contiguous to scattered", {70'001}, {70'001, 4099, 7, 9000}},
};
constexpr Layout most_pages{"1 MiB in 257 pages", {RY_MTU_BYTES, page, 1}, {RY_MTU_BYTES, page, page - 1}};

void move_layout(Trial& trial, Bench& bench, Layout layout, Registered source, Registered sink) {
    constexpr std::array words{"not registered", "registered", "partly registered"};
    trial.set_scene(fmt::format("{}; the source is {}, and the sink {}", layout.name,
                                words.at(static_cast<std::size_t>(source)),
                                words.at(static_cast<std::size_t>(sink))));
    layout.source.registered = source;
    layout.sink.registered = sink;
    bench.deliver(bench.a, {RY_PUT, layout.source, layout.sink});
    bench.deliver(bench.a, {RY_GET, layout.sink, layout.source});
}

/// What follows a skipped payload must still be read from its first byte, and the link must stand.
void deliver_with_follower(Trial& trial, Bench& bench, const Plan& plan) {
    const Message& message = bench.enqueue(bench.a, plan);
    const Message& follower = bench.send(bench.a, put(std::min(plan.near.length, medium_size)));
    bench.complete(message);
    bench.complete(follower);
    trial.record.require(bench.a.breaks() + bench.b.breaks() == 0, Rule::delivery, "it broke the link");
}

void send_both_ways_at_once(Trial& trial) {
    Bench bench{trial, "one batch each way, with both ends making the link at once"};
    std::vector<const Message*> batch;
    for (std::uint32_t size = 1; size < 65536; size = size * 2 + 1) {
        for (Host* host : {&bench.a, &bench.b}) batch.push_back(&bench.enqueue(*host, put(size)));
    }
    for (const Message* message : batch) bench.complete(*message);
}

}  // namespace

void check_put(Trial& trial) {
    Bench bench{trial, "the first message on a new link"};
    bench.deliver(bench.a, put(small_size));
    trial.set_scene("an answer on that link");
    bench.deliver(bench.b, {.type = RY_ACK});
}

void check_get(Trial& trial) {
    Bench bench{trial, "a GET as the first message on a new link"};
    bench.deliver(bench.a, get(small_size));
    bench.deliver(bench.a, get(medium_size));
}

void check_sizes(Trial& trial) {
    send_both_ways_at_once(trial);
    Bench bench{trial, "contiguous memory that is not registered"};
    const auto move = [&](std::uint32_t size) {
        bench.deliver(bench.a, put(size));
        bench.deliver(bench.a, get(size));
    };
    for (const std::uint32_t threshold : {1U, 8U, 64U, 256U, 1024U, RY_INLINE_BYTES, page, 65536U}) {
        for (const std::uint32_t size : {threshold - 1, threshold, threshold + 1}) move(size);
    }
    move(RY_MTU_BYTES);
}

void check_regions(Trial& trial) {
    using enum Registered;
    Bench bench{trial, ""};
    for (const Layout& layout : layouts) {
        for (const auto& [source, sink] :
             {std::pair{no, no}, {wholly, wholly}, {no, wholly}, {wholly, no}, {partly, partly}}) {
            move_layout(trial, bench, layout, source, sink);
        }
    }
    const Registered registered = trial.link_flags == 0 ? no : wholly;
    move_layout(trial, bench, most_pages, registered, registered);
}

void check_no_match(Trial& trial) {
    Bench bench{trial, ""};
    for (const Answer answer : {Answer::consume, Answer::decline}) {
        trial.set_scene(answer == Answer::consume ? "parse gives RY_CONSUMED" : "recv gets no message");
        for (const std::uint32_t type : put_and_get) {
            for (const std::uint32_t size : {0U, small_size, medium_size, 300'000U}) {
                deliver_with_follower(trial, bench, {.type = type, .near = {size}, .answer = answer});
            }
        }
    }
}

void check_short_buffers(Trial& trial) {
    Bench bench{trial, ""};
    for (const std::uint32_t type : put_and_get) {
        for (const std::uint32_t size : {small_size, medium_size, 100'000U}) {
            for (const std::uint32_t wanted : {size - 1, size / 2, 1U, 0U}) {
                trial.set_scene(fmt::format("the receiver's buffer has only {} bytes", wanted));
                const Shape shorter{.length = wanted, .piece = wanted == size / 2 ? 999U : 0U, .spare = size};
                deliver_with_follower(trial, bench, {type, {size}, shorter});
            }
        }
    }
}

void check_deferred(Trial& trial) {
    Bench bench{trial, ""};
    for (const bool is_wanted : {true, false}) {
        trial.set_scene(is_wanted ? "recv comes some turns after parse"
                                  : "recv comes some turns after parse, with no message");
        for (const std::uint32_t type : put_and_get) {
            for (const std::uint32_t size : {small_size, RY_INLINE_BYTES, 100'000U}) {
                Message& message =
                    bench.send(bench.a, {.type = type, .near = {size}, .answer = Answer::hold});
                bench.await_arrival(message);
                // These may wait behind it or pass it, but must not overwrite what the plugin has kept.
                const Message& first = bench.send(bench.a, put(size));
                const Message& second = bench.send(bench.a, put(small_size));
                bench.linger(5ms);
                bench.b.answer(message, is_wanted);
                for (const Message* each : {&std::as_const(message), &first, &second}) bench.complete(*each);
            }
        }
    }
}

void check_gateway(Trial& trial) {
    Bench bench{trial, "RY_LINK_GATEWAY, with a header whose ends are on other nets"};
    for (const std::uint32_t type : put_and_get) {
        for (const std::uint32_t size : {small_size, medium_size}) {
            bench.deliver(bench.a, {.type = type, .near = {size}, .link_flags = RY_LINK_GATEWAY});
        }
    }
}

}  // namespace railyard::conformance

#include <fmt/core.h>

#include <algorithm>

#include "services/selftest/load.hpp"
#include "services/selftest/message.hpp"
#include "services/selftest/selftest.hpp"
#include "services/support/pages.hpp"

namespace railyard::selftest {

namespace {

/// The warm-up waits as long as its bytes would take at this rate.
constexpr Rate slowest_rail = 1_mbit;

Result<void> check(const Plan& plan, Bytes size, std::uint32_t concurrency) {
    if (size > max_size) {
        return Error{Errc::invalid_argument,
                     fmt::format("a selftest cannot send {} bytes at once", size.count()),
                     fmt::format("use a size of at most {} (256 MiB)", max_size.count())};
    }
    if (concurrency == 0 || concurrency > max_concurrency) {
        return Error{Errc::invalid_argument,
                     fmt::format("a selftest cannot have {} operations in flight", concurrency),
                     fmt::format("use a concurrency from 1 to {}", max_concurrency)};
    }
    for (const Duration time : {plan.duration, plan.timeout}) {
        if (time <= Duration::zero() || time > max_duration) {
            return Error{Errc::invalid_argument, "a selftest's duration or timeout is out of range",
                         "use a time above zero, and of at most a day"};
        }
    }
    return {};
}

Error unreachable(const std::string& server, Errc code) {
    constexpr std::string_view start = "start `railyard run --selftest` there";
    if (code == Errc::no_match) {
        return {code, fmt::format("{} runs no selftest server", server), std::string{start}};
    }
    Error error{code, fmt::format("cannot reach a selftest server at {}: {}", server, describe(code))};
    if (code == Errc::no_route) error.cure = "give this node an interface on the peer's net";
    if (code == Errc::peer_refused || code == Errc::timed_out) {
        error.cure = fmt::format("{}, and check the address, the PID and the rails", start);
    }
    return error;
}

/// One untimed PUT. Gives the server with its incarnation.
Result<PeerId> warm_up(Node& node, const PeerId& server, std::span<const std::byte> data, Duration timeout) {
    Endpoint endpoint = node.open();
    const auto submitted = endpoint.put({.to = server,
                                         .portal = portal,
                                         .match_bits = match_bits(Message::bulk),
                                         .data = data,
                                         .timeout = timeout + Bytes{data.size()} / slowest_rail});
    if (!submitted) return submitted.error();
    auto event = endpoint.wait();
    while (event && !event->is_final()) event = endpoint.wait();
    if (event && event->ok()) return event->peer;
    return unreachable(server.to_string(node.net_types()), event ? event->error : Errc::shut_down);
}

}  // namespace

Result<Report> run(Node& node, const PeerId& server, const Plan& plan) {
    const bool is_latency = plan.kind == Kind::latency;
    const Bytes size = plan.size.value_or(is_latency ? 8_B : 1_MiB);
    const std::uint32_t concurrency = plan.concurrency.value_or(is_latency ? 1 : 256);
    if (auto checked = check(plan, size, concurrency); !checked) return checked.error();

    auto peer = warm_up(node, server, {}, plan.timeout);
    if (!peer) return peer.error();

    // Both buffers are written once: untouched memory is all one page, and would flatter the cache.
    const auto memory = support::Pages::map(size);
    if (!memory) return memory.error();
    std::ranges::fill(memory->bytes(), std::byte{0x5a});
    peer = warm_up(node, *peer, memory->bytes(), plan.timeout);
    if (!peer) return peer.error();

    return Load{node, *peer, plan, concurrency, memory->bytes()}.run();
}

}  // namespace railyard::selftest

#include "tests/sim/simulation.hpp"

#include <algorithm>
#include <array>

namespace railyard::sim {

namespace {

/// Longer than any timeout that a test gives.
constexpr Duration longest_operation = 600s;
/// Time for the slowest back-off to run out, and for the last reports.
constexpr Duration winding_down = 12s;
/// A peer that has vanished is asked now and then, until the hold time is over.
constexpr Duration time_to_forget = engine::Limits{}.hold_time + 3 * winding_down;
/// What was sent to that peer until then may stay in a router for `peer_timeout`.
constexpr Duration time_to_empty = time_to_forget + 180s;

}  // namespace

RouteConfig route_to(Net net, const Layout& layout, unsigned rail, unsigned router) {
    const std::array added{NetType{"maglev", maglev_type, false}};
    const Nid gateway = nid_on(layout.rails.at(rail), rail, first_router + router);
    return {.net = net.to_string(added), .gateway = gateway.to_string(added)};
}

Simulation::Simulation(const Layout& layout, std::FILE* trace_file)
    : world_{layout.seed, trace_file}, network_{world_, layout.rails, layout.one_subnet}, checker_{world_} {}

// NOLINTNEXTLINE(bugprone-exception-escape): ending the test is the right answer to one here.
Simulation::~Simulation() {
    for (Host* host : machines()) {
        if (host->is_running()) host->kill();
    }
}

Host& Simulation::add_host(HostSpec spec) {
    return hosts_.emplace_back(network_, checker_, static_cast<unsigned>(hosts_.size() + 1), std::move(spec));
}

Host& Simulation::add_router(HostSpec spec) {
    const auto number = static_cast<unsigned>(first_router + routers_.size() + 1);
    return routers_.emplace_back(network_, checker_, number, std::move(spec));
}

std::vector<Host*> Simulation::machines() {
    std::vector<Host*> all;
    all.reserve(hosts_.size() + routers_.size());
    for (Host& host : hosts_) all.push_back(&host);
    for (Host& router : routers_) all.push_back(&router);
    return all;
}

void Simulation::run_for(Duration time) {
    world_.run(now() + time, [] { return false; });
}

void Simulation::run_until(const std::function<bool()>& condition, Duration limit) {
    if (!world_.run(now() + limit, condition)) world_.violation("what the test waits for does not happen");
}

const Event& Simulation::await(const Work& work) {
    run_until([&] { return work.has_ended; }, longest_operation);
    return work.final_event;
}

void Simulation::settle() {
    run_until([this] { return checker_.pending_operations() == 0; }, longest_operation);
    run_for(20ms);
}

const std::vector<std::string>& Simulation::finish() {
    world_.trace("all faults end");
    for (Rail& rail : network_.rails()) rail.repair();
    for (Host* host : machines()) {
        host->driver().end_mischief();
        host->thaw();
        if (host->is_running()) host->set_reading(true);
    }
    if (world_.violations().empty()) expect_rest();
    for (Host* host : machines()) {
        if (host->is_running()) host->stop();
    }
    checker_.audit();
    return world_.violations();
}

void Simulation::expect_rest() {
    settle();
    for (Posted& posted : checker_.posted()) {
        if (!posted.has_ended) hosts_[posted.owner->host->number() - 1].cancel(posted);
    }
    run_for(winding_down);
    for (const Posted& posted : checker_.posted()) {
        if (!posted.has_ended) world_.violation("#{} was cancelled, but has had no final event", posted.id);
    }
    world_.trace("all should be at rest");
    const TimePoint limit = now() + time_to_forget;
    while (!stays_quiet()) {
        if (now() < limit) continue;
        world_.violation("the nodes do not come to rest");
        break;
    }
    for (const Host* host : machines()) {
        if (host->is_running()) expect_empty_handed(*host);
    }
}

bool Simulation::has_keep_alives() {
    return std::ranges::any_of(machines(), [](const Host* host) {
        return host->config().dial_only || host->spec().limits.hold_time < winding_down;
    });
}

bool Simulation::stays_quiet() {
    const auto count_sent = [&] {
        std::uint64_t sent = 0;
        for (const Host* host : machines()) {
            const DriverStatistics& statistics = host->statistics();
            sent += statistics.sent();
            if (has_keep_alives() || !routers_.empty())  // Gateways are pinged for good.
                sent -= statistics.sent(Kind::probe) + statistics.sent(Kind::probe_reply) +
                        statistics.sent(Kind::ping) + statistics.sent(Kind::plain_reply);
        }
        return sent;
    };
    const std::uint64_t before = count_sent();
    run_for(winding_down);
    return count_sent() == before;
}

void Simulation::expect_empty_handed(const Host& host) {
    // What is on its way to an address that leads nowhere takes long to fail. Nothing else may.
    const TimePoint limit = now() + time_to_empty;
    const auto awaits = [](const Host* each) { return each->driver().awaits_a_silent_host(); };
    TimePoint excused_until = now() + winding_down;
    // It looks now and then, since asking for a status is itself an event.
    for (; const char* held = what_is_held(host); run_for(97ms)) {
        if (std::ranges::any_of(machines(), awaits)) excused_until = now() + winding_down;
        if (now() >= std::min(limit, excused_until))
            return world_.violation("{} has no work, but still has {}", host.name(), held);
    }
}

const char* Simulation::what_is_held(const Host& host) {
    if (host.is_router() && has_keep_alives())
        return host.status().router.large.in_use > 0 ? "messages to forward" : nullptr;
    if (host.driver().holdings() > 0) return "messages or regions in its driver";
    const NodeStatus status = host.status();
    const RouterStatus& router = status.router;
    if (router.tiny.in_use + router.small.in_use + router.large.in_use + router.waiting > 0)
        return "messages to forward";
    if (std::ranges::any_of(status.interfaces, &InterfaceStatus::credits_in_use)) return "credits in use";
    for (const PeerStatus& peer : status.peers) {
        if (peer.pending_operations > 0) return "operations pending";
        if (!std::ranges::all_of(peer.paths, &Bytes::is_zero, &PathStatus::outstanding))
            return "bytes outstanding";
    }
    return nullptr;
}

}  // namespace railyard::sim

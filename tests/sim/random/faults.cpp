#include "tests/sim/random/faults.hpp"

#include <algorithm>

namespace railyard::sim {

namespace {
/// Added to a host's number, it gives an address that no other host has.
constexpr unsigned spare_numbers = 100;
}  // namespace

void Faults::delay_ports(Host& host) {
    for (Port* port : host.driver().ports()) {
        if (!random_.percent(4)) continue;
        port->set_present(false);
        mend_later([port] { port->set_present(true); });
    }
}

void Faults::inject() {
    const std::vector<Host*> machines = simulation_.machines();
    Host& host = *machines[random_.below(machines.size())];
    Port& port = *host.driver().ports()[random_.below(host.driver().ports().size())];
    const std::uint64_t choice = random_.below(100);
    if (choice < 25) return strike_rail(port.rail());
    if (choice < 65) return strike_port(host, port);
    if (choice < 82) return strike_messages(host);
    if (host.is_running()) strike_process(host);
}

void Faults::strike_rail(Rail& rail) {
    if (random_.percent(70)) {
        rail.blackhole(random_.pick({Hole::holds, Hole::holds, Hole::loses}));
        mend_later([&rail] { rail.blackhole(Hole::none); });
    } else {
        rail.slow_to(random_.pick({1_mbit, 10_mbit, 100_mbit}));
        mend_later([&rail] { rail.slow_to(rail.spec().rate); });
    }
}

void Faults::strike_port(Host& host, Port& port) {
    const std::uint64_t choice = random_.below(100);
    if (choice < 30) {
        port.set_carrier(false);
        mend_later([&port] { port.set_carrier(true); });
    } else if (choice < 60) {
        port.blackhole(random_.pick({Hole::holds, Hole::holds, Hole::loses}));
        mend_later([&port] { port.blackhole(Hole::none); });
    } else if (choice < 85) {
        port.break_links();
    } else if (choice < 93) {
        port.set_present(false);
        mend_later([&port] { port.set_present(true); });
    } else {
        port.renumber(host.number() + spare_numbers);
        mend_later([&port, &host] { port.renumber(host.number()); });
    }
}

void Faults::strike_messages(Host& host) {
    if (random_.percent(30)) {
        host.driver().set_loss_percent(random_.pick({2U, 10U, 50U}));
        mend_later([&host] { host.driver().set_loss_percent(0); });
        return;
    }
    const auto kind = static_cast<Kind>(random_.below(static_cast<std::uint64_t>(Kind::unknown)));
    const unsigned count = random_.pick({1U, 3U, Trap::all});
    // Rails that fetch do not lose part of a fetch.
    const bool may_be_fetch =
        kind == Kind::get || kind == Kind::slice_get || kind == Kind::data || kind == Kind::plain_get;
    const bool may_drop = !(host.spec().driver.rdma && may_be_fetch);
    Trap& trap = may_drop && random_.percent(50) ? host.drop(kind, count) : host.hold(kind, count);
    mend_later([&trap] { trap.release(); });
}

void Faults::strike_process(Host& host) {
    const std::uint64_t choice = random_.below(100);
    if (choice < 45) {
        host.freeze();
        mend_later([&host] { host.thaw(); });
    } else if (choice < 60) {
        host.set_reading(false);
        mend_later([&host] { host.set_reading(true); });
    } else {
        choice < 85 ? host.kill() : host.stop();
        mend_later([this, &host] { host.is_router() ? host.start() : workload_.start(host); });
    }
}

void Faults::mend_later(std::function<void()> mend) {
    const Duration outage = random_.percent(10) ? random_.spread(500ms, 4s) : random_.spread(200us, 500ms);
    mends_.emplace(simulation_.now() + outage, std::move(mend));
}

void Faults::run_for(Duration time) {
    const TimePoint end = simulation_.now() + time;
    while (!mends_.empty() && mends_.begin()->first <= end) {
        const auto mend = mends_.extract(mends_.begin());
        simulation_.run_for(mend.key() - simulation_.now());
        mend.mapped()();
    }
    simulation_.run_for(end - simulation_.now());
}

void Faults::run_until_mended() {
    if (!mends_.empty()) run_for(std::max(Duration{}, mends_.rbegin()->first - simulation_.now()));
}

}  // namespace railyard::sim

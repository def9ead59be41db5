// How an engine starts and stops.
#include <algorithm>

#include "conf/resolve.hpp"
#include "engine/drivers/loopback.hpp"
#include "engine/engine.hpp"

namespace railyard::engine {
namespace {

constexpr Duration settling_time = 200ms;
constexpr Duration leaving_time = 50ms;
constexpr Duration asking_interval = 20ms;

}  // namespace

Engine::Engine(const Config& config, const Limits& limits, LogSink log, Environment& environment,
               Submissions& submissions, std::vector<Driver> drivers)
    : drivers_{std::move(drivers)},
      environment_{environment},
      submissions_{submissions},
      core_{config, limits, std::move(log), environment.now(), environment.entropy()},
      stop_timer_{core_.timers, this, Calling<&Engine::ask_unsettled_peers>{}} {}

Engine::~Engine() {
    if (!has_stopped()) finish_stop();
}

Result<void> Engine::start() {
    std::vector<const ry_lnd*> tables;
    tables.reserve(drivers_.size());
    for (const Driver& driver : drivers_) tables.push_back(driver.table);
    const auto resolved = conf::resolve(
        core_.config, tables, [this](const std::string& host) { return environment_.addresses_of(host); },
        environment_.own_addresses());
    if (!resolved) return resolved.error();
    core_.net_types = resolved->net_types;
    core_.locality.set_host(environment_.numa_map(), environment_.numa_home());
    for (const Error& warning : resolved->warnings) core_.log.write(LogLevel::warning, warning.to_string());

    std::vector<conf::MissingInterface> missing;
    for (const conf::ResolvedNet& net : resolved->nets) {
        const std::vector<ry_setting> settings = conf::driver_settings(net);
        for (const InterfaceConfig& config : net.interfaces) {
            if (auto started = start_interface(*net.driver, net.net, config, settings.data(),
                                               {tables, resolved->entries});
                !started)
                return started;
            const Interface& interface = *core_.interfaces.back();
            if (interface.state() == InterfaceState::absent) {
                missing.push_back(
                    conf::explain_missing(*resolved, net, config, environment_.interface_names()));
            } else if (!interface.is_up()) {
                log_state(interface);
            }
        }
    }
    for (const auto& [error, looks_like_typo] : missing) {
        const bool is_mistake = looks_like_typo || missing.size() == core_.interfaces.size();
        if (is_mistake && !core_.config.wait_for_interfaces) return error;
        core_.log.write(LogLevel::warning,
                        Error{error.code, error.cause + "; it will be used when it appears", {}, error.place}
                            .to_string());
    }

    if (core_.self.pid() == Pid::automatic) core_.self.set_pid(Pid::lustre);
    if (auto started = start_interface(loopback_driver(), Nid::loopback().net(), {"lo"}, nullptr); !started)
        return started;
    core_.self.update(core_.interfaces);
    set_routing(*resolved, core_.config.forwarding);
    for (const Address& peer : resolved->peers) {
        if (auto added = core_.peers.configure(peer); !added) return added;
    }
    return {};
}

Result<void> Engine::start_interface(const ry_lnd& driver, Net net, const InterfaceConfig& config,
                                     const ry_setting* settings, const Wrappers& wrappers) {
    auto interface = std::make_unique<Interface>(static_cast<DriverCalls&>(*this), core_.log, driver, net,
                                                 config.name, core_.interfaces.size());
    ry_start start{};
    if (core_.config.dial_only) start.flags |= RY_START_DIAL_ONLY;
    start.pid = static_cast<std::uint32_t>(core_.self.pid());
    start.random = core_.random.next();
    start.settings = settings;
    if (auto started = interface->start(start, wrappers); !started) {
        Error error = started.error();
        error.place = config.place;
        return error;
    }
    if (core_.self.pid() == Pid::automatic) core_.self.set_pid(Pid{interface->info().pid});
    core_.fence_time = std::max(core_.fence_time, Duration{interface->info().fence_ns});
    core_.locality.set_cpts(*interface, config.cpts);
    core_.interfaces.push_back(std::move(interface));
    core_.traffic.add_interface();
    return {};
}

void Engine::set_routing(const conf::Resolved& resolved, bool forwarding) {
    core_.udsp = resolved.udsp;
    core_.router.configure(resolved.nets);
    core_.router.set_forwarding(forwarding);
    core_.routes.replace(resolved.routes);
}

void Engine::begin_stop() {
    if (stage_ != Stage::running) return;
    stage_ = Stage::settling;
    stage_ends_ = core_.now + settling_time;
    core_.portals.make_all_wait();
    core_.plain.drop_held();
    core_.router.set_forwarding(false);
    stop_timer_.set(core_.now);
}

/// An operation that was carried out here must not end as unknown there, for want of its acknowledgement.
void Engine::ask_unsettled_peers() {
    for (Peer& peer : core_.peers.all()) {
        if (peer.is_settled()) continue;
        if (Path* path = peer.paths.liveliest()) peer.reporter.owe_everything(*path);
        peer.reporter.ask_floor();
    }
    stop_timer_.set(core_.now + asking_interval);
}

void Engine::continue_stop() {
    const bool is_late = core_.now >= stage_ends_;
    if (stage_ == Stage::settling &&
        (is_late ||
         (core_.router.is_drained() && std::ranges::all_of(core_.peers.all(), &Peer::is_settled)))) {
        core_.router.stop();
        stage_ = Stage::leaving;
        stage_ends_ = core_.now + leaving_time;
        for (Peer& peer : core_.peers.all()) peer.say_goodbye();
        if (core_.traffic.is_idle()) finish_stop();
    } else if (stage_ == Stage::leaving && (is_late || core_.traffic.is_idle())) {
        finish_stop();
    }
}

void Engine::finish_stop() {
    stage_ = Stage::stopped;
    core_.router.stop();
    for (Peer& peer : core_.peers.all()) {
        peer.has_ended(Errc::shut_down);
        peer.paths.retire_all();
    }
    for (const auto& interface : core_.interfaces) interface->shut_down();
    core_.traffic.finalize_all();
}

}  // namespace railyard::engine

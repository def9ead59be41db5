#include "plugins/bond-ib/bond.hpp"

#include <fmt/chrono.h>

#include <algorithm>

#include "plugins/kit/report.hpp"

namespace railyard::bond {
namespace {

constexpr std::size_t changes_kept = 16;
constexpr Duration retry_interval = 100ms;
constexpr Duration longest_drain = 1s;
constexpr Duration drain_interval = 2ms;

std::string in_utc(std::chrono::system_clock::time_point time) {
    return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(time), time.time_since_epoch() / 1ms % 1000);
}

}  // namespace

std::optional<bool> dev_failover(const ry_start& start, const ry_lnd& inner) {
    for (std::uint32_t index = 0; index < inner.tunable_count; ++index) {
        if (std::string_view{inner.tunables[index].name} == "dev_failover")
            return start.settings[index].number != 0;
    }
    return std::nullopt;
}

Bond::Bond(const ry_host& host, const ry_start& start, const ry_lnd& inner, platform::LinkMonitor monitor,
           std::size_t members)
    : host_{host},
      name_{start.interface_name},
      monitor_{std::move(monitor)},
      monitor_watch_{host, monitor_.descriptor()},
      relay_{host, inner, members} {}

bool Bond::poll(TimePoint now) {
    now_ = now;
    const bool has_news = monitor_watch_.take() || retry_at_ <= now;
    bool has_worked = has_news;
    // Before the relay, which then does not tell the engine of a lost carrier that a failover has mended.
    try {
        if (has_news) {
            retry_at_ = never;
            monitor_.update().value();
        }
        if (retry_at_ == never) has_worked = work(has_news) || has_worked;
        if (plan_) continue_switch_over();
        if (has_news) last_error_.clear();
    } catch (const Failure& failure) {
        retry_at_ = now + retry_interval;
        if (std::exchange(last_error_, failure.what()) != last_error_) log(RY_LOG_ERROR, last_error_);
    }
    return relay_.poll(now) || has_worked;
}

TimePoint Bond::arm() {
    return std::min(
        {relay_.arm(), retry_at_ != never ? retry_at_ : next_work(), plan_ ? now_ + drain_interval : never});
}

void Bond::switch_by_hand(kit::Words arguments) {
    check_switchable();
    const View seen = view();
    std::vector<std::string> usable;
    for (const Slave& slave : seen.slaves) {
        if (slave.is_usable && slave.name != seen.active) usable.push_back(slave.name);
    }
    const std::string cure = usable.empty() ? "no passive slave is up" : "use one of " + join(usable);
    if (arguments.size() > 1)
        throw Failure{{Errc::invalid_argument, "`switch` takes one slave at most", cure}};
    if (arguments.empty() && usable.empty())
        throw Failure{
            {Errc::invalid_argument, "there is no slave to switch to", "`show` gives the state of each"}};

    const std::string wanted = arguments.empty() ? usable.front() : arguments.front();
    const auto slave = std::ranges::find(seen.slaves, wanted, &Slave::name);
    if (slave == seen.slaves.end())
        throw Failure{{Errc::invalid_argument, fmt::format("the bond has no slave '{}'", wanted), cure}};
    if (!slave->is_usable)
        throw Failure{
            {Errc::invalid_argument, fmt::format("the slave {} is {}", wanted, slave->state), cure}};
    switch_over(wanted, "the operator asked for it");
}

void Bond::switch_over(const std::string& slave, const std::string& cause) {
    plan_.reset();
    relay_.resume();
    if (slave == view().active) return;
    if (!relay_.needs_draining()) return activate(slave, cause);
    plan_ = {slave, cause};
    relay_.pause();
}

void Bond::continue_switch_over() {
    if (!plan_) return;
    plan_->deadline = std::min(plan_->deadline, now_ + longest_drain);
    const bool is_drained = relay_.is_drained();
    if (!is_drained && now_ < plan_->deadline) return;
    const Plan plan = *plan_;
    plan_.reset();
    relay_.resume();
    const auto is_ready = [&](const Slave& slave) { return slave.name == plan.slave && slave.is_usable; };
    if (std::ranges::none_of(view().slaves, is_ready))
        return log(RY_LOG_WARNING, fmt::format("{} failed before the bond could switch to it", plan.slave));
    if (!is_drained)
        log(RY_LOG_WARNING, "switching while a peer still sends; a kernel peer may lose messages");
    activate(plan.slave, plan.cause);
}

void Bond::record(const std::string& slave, const std::string& cause, ry_log_level level) {
    plan_.reset();
    relay_.resume();
    if (history_.size() == changes_kept) history_.pop_front();
    if (!history_.empty()) ++changes_;
    history_.push_back({std::chrono::system_clock::now(), slave, cause});
    log(level, fmt::format("{} is active: {}", slave.empty() ? "no slave" : slave, cause));
}

void Bond::show(const ry_report& report) {
    using kit::fact;
    if (const View seen = view(); *seen.mode != 0) {
        kit::add_row(report, "bond",
                     {fact("run_by", seen.run_by), fact("mode", seen.mode), fact("active", seen.active),
                      fact("changes", changes_)});
        for (const Slave& slave : seen.slaves) {
            kit::add_row(report, "slave",
                         {fact("name", slave.name), fact("state", slave.state),
                          fact("active", slave.name == seen.active)});
        }
    }
    for (const Change& change : history_)
        kit::add_row(report, "change",
                     {fact("time", in_utc(change.time)), fact("to", change.to), fact("cause", change.cause)});
    relay_.show(report);
}

}  // namespace railyard::bond

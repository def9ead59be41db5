#include "tests/sim/process.hpp"

#include <algorithm>
#include <stdexcept>

#include "tests/sim/driver/bond.hpp"

namespace railyard::sim {

namespace {

constexpr Duration shortest_turn = 1us;
constexpr Duration longest_wake_up = Process::longest_delay - shortest_turn;
constexpr Duration longest_wait = 1h;
/// A node that keeps itself awake for longer is spinning.
constexpr std::uint64_t most_sleepless_turns = 20000;

}  // namespace

class Process::Surroundings final : public engine::Environment {
public:
    explicit Surroundings(Process& process) : process_{process} {}

    TimePoint now() override { return process_.driver_.now(); }
    std::uint64_t entropy() override { return process_.world_.random().next(); }
    std::vector<std::string> interface_names() override {
        std::vector<std::string> names;
        for (const Port* port : process_.driver_.ports()) {
            if (port->is_present()) names.push_back(port->rail().name());
        }
        return names;
    }
    ry_status watch(int /*descriptor*/, std::uint32_t /*events*/, ry_watcher* /*watcher*/) override {
        return RY_NO_RESOURCES;
    }
    void wait(Duration longest) override { process_.wait(longest); }
    void wake() override { process_.wake(); }
    int descriptor() override { return -1; }

private:
    Process& process_;
};

Process::Process(Driver& driver, std::string name, std::function<void()> after_turn)
    : driver_{driver},
      world_{driver.network().world()},
      name_{std::move(name)},
      after_turn_{std::move(after_turn)} {}

void Process::start(const Config& config, const engine::Limits& limits) {
    NodeOptions options{.driven_by = DrivenBy::caller};
    options.log = [this](LogLevel, std::string_view line) { world_.trace("{} logs: {}", name_, line); };
    std::vector<engine::Driver> plugins{{driver_.table()}};
    if (driver_.spec().is_bonded) plugins.push_back({bond_table()});
    node_ = engine::start_node(config, std::move(options), std::make_unique<Surroundings>(*this),
                               std::move(plugins), limits)
                .value();
    wake();
}

void Process::die() {
    is_dead_ = true;
    driver_.sever();
}

void Process::exit() {
    node_.reset();
    unschedule();
    is_dead_ = is_frozen_ = false;
}

void Process::set_frozen(bool is_frozen) {
    is_frozen_ = is_frozen;
    wake();
}

void Process::wake() {
    is_woken_ = true;
    if (is_waiting_ || next_turn_ || deadline_ <= world_.now() + longest_delay) return;
    next_turn_ = world_.after(shortest_turn + world_.random().up_to(longest_wake_up), [this] { turn(); });
}

void Process::turn() {
    unschedule();
    if (!node_ || is_frozen_) return;
    sleepless_turns_ = std::exchange(is_woken_, false) ? 0 : sleepless_turns_;
    node().progress();
    after_turn_();
    const TimePoint deadline = node().prepare_to_sleep();
    const TimePoint soonest = world_.now() + shortest_turn;
    sleepless_turns_ = deadline < soonest ? sleepless_turns_ + 1 : 0;
    if (sleepless_turns_ == most_sleepless_turns) world_.violation("{} spins", name_);
    deadline_ = std::max(deadline, soonest);
    set_alarm();
}

// One that is too early is left alone, since most turns only move the deadline on.
void Process::set_alarm() {
    if (deadline_ == TimePoint::max() || (alarm_ && alarm_->when <= deadline_)) return;
    if (alarm_) world_.cancel(*alarm_);
    alarm_ = world_.at(deadline_, [this] {
        alarm_.reset();
        deadline_ <= world_.now() ? turn() : set_alarm();
    });
}

void Process::wait(Duration longest) {
    if (longest <= Duration::zero()) return;
    if (is_dead_) {
        driver_.pass_time_alone(std::min(longest, longest_wait));
        return;
    }
    unschedule();
    is_waiting_ = true;
    world_.run(world_.now() + std::min(longest, longest_wait), [this] { return is_woken_; });
    is_waiting_ = false;
    wake();  // For the turn that follows the blocking call, if this was its last wait.
    is_woken_ = false;
}

void Process::unschedule() {
    if (next_turn_) world_.cancel(*next_turn_);
    next_turn_.reset();
    deadline_ = TimePoint::max();
}

Node& Process::node() { return const_cast<Node&>(std::as_const(*this).node()); }

const Node& Process::node() const {
    if (!node_) throw std::logic_error{name_ + " is not running"};
    return *node_;
}

}  // namespace railyard::sim

// The loop, and who drives it. The user's calls into it are in runtime_calls.cpp.
#include "engine/runtime/runtime.hpp"

#include <pthread.h>

#include <algorithm>

#include "platform/thread.hpp"

namespace railyard::engine {
namespace {

/// Handlers that cause each other's events must not keep the loop from the network.
constexpr int most_delivery_rounds = 4;

}  // namespace

Runtime::Runtime(const Config& config, NodeOptions options, std::unique_ptr<Environment> environment,
                 std::vector<Driver> drivers, const Limits& limits)
    : environment_{std::move(environment)},
      engine_{config, limits, std::move(options.log), *environment_, *this, std::move(drivers)},
      driven_by_{options.driven_by} {}

Result<void> Runtime::start() {
    if (auto started = engine_.start(); !started || driven_by_ == DrivenBy::caller) return started;
    try {
        const std::scoped_lock lock{mutex_};
        thread_ = platform::start_thread<std::thread>([this] { run(); });
        driver_ = thread_.get_id();
    } catch (const Failure& failure) {
        Error error = failure.error();
        error.cure += ", or use DrivenBy::caller";
        return error;
    }
    return {};
}

void Runtime::run() {
    {
        const std::scoped_lock until_named_the_driver{mutex_};
    }
    pthread_setname_np(pthread_self(), "railyard");
    const Core& core = engine_.core();
    TimePoint last_work = long_ago;
    while (!has_stopped_.load(std::memory_order_relaxed)) {
        const bool spins = core.config.busy_poll || core.now - last_work < core.config.spin;
        if (turn(spins ? Duration::zero() : longest_sleep())) last_work = core.now;
    }
    leave_loop();
}

bool Runtime::turn(Duration longest_wait) try {
    environment_->wait(longest_wait);
    is_asleep_.store(false, std::memory_order_relaxed);
    engine_.core().now = environment_->now();

    const bool was_called = has_commands_.load(std::memory_order_relaxed);
    carry_out();
    run_actions();
    needs_turn_ = false;
    const bool has_polled = engine_.poll();
    const bool has_events = !engine_.core().outbox.empty();
    if (has_events) deliver_events();
    if (has_closing_) finish_closing();
    engine_.flush();
    if (engine_.has_stopped() && engine_.core().outbox.empty() && !has_stopped_.exchange(true)) publish(this);
    return was_called || has_polled || has_events;
} catch (const std::bad_alloc&) {
    give_up_turn();
    return true;
}

Duration Runtime::longest_sleep() try {
    const TimePoint next = engine_.next_turn();
    const TimePoint now = engine_.core().now;
    if (next <= now || needs_turn_ || (engine_.has_stopped() && !has_stopped_)) return Duration::zero();
    // Either a submitter sees this and wakes us, or we see its flag.
    is_asleep_ = true;
    if (has_commands_ || has_actions_) return Duration::zero();
    return next == never ? Duration::max() : std::max(next - environment_->now(), Duration::zero());
} catch (const std::bad_alloc&) {
    give_up();
    return Duration::zero();
}

void Runtime::rouse_loop() {
    if (is_asleep_ && is_asleep_.exchange(false)) environment_->wake();
}

void Runtime::deliver_events() {
    std::vector<Notification>& outbox = engine_.core().outbox;
    for (int round = 0; round < most_delivery_rounds && !outbox.empty(); ++round) {
        taken_events_.swap(outbox);
        const Mailbox* filled = nullptr;  // Its reader is woken once for a run of events.
        for (const auto& [client, event] : taken_events_) {
            if (client == nullptr) {
                const std::scoped_lock lock{mutex_};
                for (const auto& mailbox : mailboxes_) mailbox->offer_news(event);
            } else if (auto* mailbox = static_cast<Mailbox*>(client);
                       mailbox->deliver(event) && mailbox != filled) {
                if (filled != nullptr) publish(filled);
                filled = mailbox;
            }
            ++delivered_;
        }
        if (filled != nullptr) publish(filled);
        taken_events_.clear();
        delivered_ = 0;
    }
}

void Runtime::finish_closing() {
    const std::vector<Notification>& outbox = engine_.core().outbox;
    std::vector<std::shared_ptr<Mailbox>> closed;  // Handlers are destroyed outside the lock.
    {
        const std::scoped_lock lock{mutex_};
        // A queued command may still name a mailbox that another thread has begun to close.
        if (!commands_.empty()) return;
        const auto is_done = [&](const auto& mailbox) {
            // Other endpoints' handlers may keep the outbox from ever being empty.
            return mailbox->is_closing && mailbox->is_idle() &&
                   std::ranges::find(outbox, mailbox.get(), &Notification::client) == outbox.end();
        };
        std::ranges::copy_if(mailboxes_, std::back_inserter(closed), is_done);
        std::erase_if(mailboxes_, is_done);
        has_closing_ =
            std::ranges::any_of(mailboxes_, [](const auto& mailbox) { return mailbox->is_closing.load(); });
    }
    for (const auto& mailbox : closed) {
        mailbox->is_closed = true;
        publish(mailbox.get());
    }
}

bool Runtime::progress() {
    if (driven_by_ != DrivenBy::caller || !enter()) return false;
    const bool has_worked = unbroken([this] { return turn(Duration::zero()); });
    leave_loop();
    return has_worked;
}

TimePoint Runtime::prepare_to_sleep() {
    if (driven_by_ != DrivenBy::caller) return never;
    if (!enter()) return environment_->now();
    const Duration longest = unbroken([this] { return longest_sleep(); });
    leave_loop();
    return longest == Duration::max() ? never : environment_->now() + longest;
}

bool Runtime::enter() {
    std::thread::id nobody;
    return driver_.compare_exchange_strong(nobody, std::this_thread::get_id());
}

void Runtime::leave_loop() {
    driver_ = std::thread::id{};
    publish(nullptr);
}

bool Runtime::await(const void* topic, const std::function<bool()>& is_done, TimePoint until) {
    for (bool is_first = true; !is_done(); is_first = false) {
        const TimePoint now = environment_->now();
        if (now >= until && !is_first) return false;
        if (!enter()) {
            sleep_on(topic, is_done, until);
            continue;
        }
        // Another thread may have brought it about before it left the loop.
        if (!is_done()) unbroken([&] { turn(std::min(longest_sleep(), std::max(until, now) - now)); });
        leave_loop();
    }
    return true;
}

void Runtime::sleep_on(const void* topic, const std::function<bool()>& is_done, TimePoint until) {
    Waiter waiter;
    waiter.topic = topic;
    std::unique_lock lock{mutex_};
    waiters_.push_back(waiter);
    ++waiter_count_;
    const auto may_go_on = [&] { return is_done() || driver_.load() == std::thread::id{}; };
    if (until == never) {
        waiter.signal.wait(lock, may_go_on);
    } else {
        waiter.signal.wait_for(lock, until - environment_->now(), may_go_on);
    }
    --waiter_count_;
    leave(waiter);
}

/// Null is every topic.
void Runtime::publish(const void* topic) {
    if (waiter_count_ == 0) return;
    const std::scoped_lock lock{mutex_};
    for (Waiter& waiter : waiters_) {
        if (topic == nullptr || waiter.topic == topic) waiter.signal.notify_one();
    }
}

}  // namespace railyard::engine

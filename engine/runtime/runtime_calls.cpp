// The user's calls: carried out at once on the loop, and queued for it from any other thread.
#include <algorithm>

#include "engine/runtime/alarm.hpp"
#include "engine/runtime/runtime.hpp"

namespace railyard::engine {
namespace {

Error closed_error() { return {Errc::shut_down, "the endpoint is closed, or its node has stopped"}; }

Error full_error() {
    return {Errc::queue_full, "the endpoint has as many operations and buffers pending as it may",
            "take some of its events first, or raise EndpointOptions::max_pending"};
}

}  // namespace

std::shared_ptr<Mailbox> Runtime::open(EventHandler handler, const EndpointOptions& options) {
    auto mailbox = std::make_shared<Mailbox>(engine_.core().outbox, std::move(handler), options);
    const std::scoped_lock lock{mutex_};
    if (is_stopping_) {
        mailbox->is_closing = mailbox->is_closed = true;
    } else {
        mailboxes_.push_back(mailbox);
    }
    return mailbox;
}

template <typename Call>
Result<Ticket> Runtime::submit(Mailbox& mailbox, Call& call) try {
    if (is_on_loop()) {
        if (mailbox.is_closing) return closed_error();
        const auto ticket = mailbox.issue_ticket();
        if (!ticket) return full_error();
        unbroken([&] {
            try {
                carry_out();
                carry_out(mailbox, *ticket, engine_.core().now, call);
            } catch (const std::bad_alloc&) {
                const Command in_hand{&mailbox, *ticket, {}, std::move(call)};
                give_up(&in_hand);
            }
        });
        return *ticket;
    }
    const TimePoint now = environment_->now();
    std::unique_lock lock{mutex_};
    if (mailbox.is_closing) return closed_error();
    // Room first, since a ticket must be honoured.
    if (commands_.size() == commands_.capacity()) commands_.reserve(2 * commands_.size() + 1);
    const auto ticket = mailbox.issue_ticket();
    if (!ticket) return full_error();
    commands_.emplace_back(&mailbox, *ticket, now, std::move(call));
    has_commands_ = true;
    lock.unlock();
    rouse_loop();
    return *ticket;
} catch (const std::bad_alloc&) {
    return out_of_memory();
}

template Result<Ticket> Runtime::submit(Mailbox&, Put&);
template Result<Ticket> Runtime::submit(Mailbox&, Get&);
template Result<Ticket> Runtime::submit(Mailbox&, Atomic&);
template Result<Ticket> Runtime::submit(Mailbox&, Post&);
template Result<Ticket> Runtime::submit(Mailbox&, AlarmCall&);

void Runtime::cancel(Mailbox& mailbox, Ticket ticket) {
    if (is_on_loop()) {
        call([&](Engine&) { mailbox.cancel(ticket); });
        return;
    }
    {
        const std::scoped_lock lock{mutex_};
        if (mailbox.is_closing) return;
        commands_.emplace_back(&mailbox, ticket, TimePoint{}, Cancel{});
        has_commands_ = true;
    }
    rouse_loop();
}

void Runtime::carry_out() {
    if (!has_commands_.load(std::memory_order_acquire)) return;
    {
        const std::scoped_lock lock{mutex_};
        taken_commands_.swap(commands_);
        has_commands_.store(false, std::memory_order_relaxed);
    }
    for (const Command& command : taken_commands_) {
        const auto run = [&](const auto* call) {
            if (call != nullptr) carry_out(*command.mailbox, command.ticket, command.submitted, *call);
        };
        // Not std::visit, which may throw: destructors come through here.
        [&]<typename... Calls>(const std::variant<Calls...>& call) {
            (run(std::get_if<Calls>(&call)), ...);
        }(command.call);
    }
    taken_commands_.clear();
}

void Runtime::carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, const Put& put) {
    Core& core = engine_.core();
    core.operations.make(core, Owner{mailbox, ticket, put.user}, put)
        .start(submitted, put.timeout, put.trigger);
}

void Runtime::carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, const Get& get) {
    Core& core = engine_.core();
    core.operations.make(core, Owner{mailbox, ticket, get.user}, get)
        .start(submitted, get.timeout, get.trigger);
}

void Runtime::carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, const Atomic& atomic) {
    Core& core = engine_.core();
    core.operations.make(core, Owner{mailbox, ticket, atomic.user}, atomic)
        .start(submitted, atomic.timeout, atomic.trigger);
}

void Runtime::carry_out(Mailbox& mailbox, Ticket ticket, TimePoint /*submitted*/, const Post& post) {
    engine_.core().portals.post({mailbox, ticket, post.user}, post);
}

void Runtime::carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, const AlarmCall& alarm) {
    Alarm::start({mailbox, ticket, alarm.user}, engine_.core().timers, after(submitted, alarm.delay),
                 alarm.trigger);
}

void Runtime::carry_out(Mailbox& mailbox, Ticket ticket, TimePoint /*submitted*/, Cancel /*cancel*/) {
    mailbox.cancel(ticket);
}

void Runtime::call(const std::function<void(Engine&)>& action) {
    if (is_on_loop()) {
        if (!unbroken([&] { return perform(action); })) throw std::bad_alloc{};
        return;
    }
    Action queued;
    queued.run = &action;
    std::atomic<bool>& is_done = queued.is_done;
    {
        const std::scoped_lock lock{mutex_};
        actions_.push_back(queued);
        has_actions_ = true;
    }
    while (!is_done) {
        if (enter()) {
            engine_.core().now = environment_->now();
            unbroken([this] { run_actions(); });
            leave_loop();
        }
        // Whoever sleeps, in the loop or on its descriptor, has something new to do.
        rouse_loop();
        if (!is_done) sleep_on(&is_done, [&] { return is_done.load(); }, never);
    }
    if (queued.has_failed) throw std::bad_alloc{};
}

void Runtime::run_actions() {
    if (!has_actions_.load(std::memory_order_acquire)) return;
    List<Action> taken;
    {
        const std::scoped_lock lock{mutex_};
        taken.swap(actions_);
        has_actions_ = false;
    }
    needs_turn_ = true;
    while (!taken.empty()) {
        Action& action = pop(taken);
        const void* topic = &action.is_done;  // Once it is done, it may be gone.
        action.has_failed = !perform(*action.run);
        action.is_done = true;
        publish(topic);
    }
}

std::optional<Event> Runtime::wait(Mailbox& mailbox, Duration timeout) {
    if (auto event = mailbox.take(); event || is_on_loop()) return event;
    const TimePoint until = after(environment_->now(), timeout);
    while (await(&mailbox, [&] { return mailbox.has_event() || mailbox.is_closed; }, until)) {
        const bool was_closed = mailbox.is_closed;
        if (auto event = mailbox.take(); event || was_closed) return event;
    }
    return std::nullopt;
}

void Runtime::close(Mailbox& mailbox) {
    if (mailbox.is_closed) return;
    {
        const std::scoped_lock lock{mutex_};
        mailbox.is_closing = true;
    }
    call([&](Engine&) {
        has_closing_ = true;
        mailbox.cancel_all(Errc::cancelled);
    });
    if (is_on_loop()) {
        unbroken([&] { close_from_handler(mailbox); });
    } else {
        await(&mailbox, [&] { return mailbox.is_closed.load(); });
    }
}

/// Handlers run outside the engine, so it can be turned from here until the fences are done.
void Runtime::close_from_handler(Mailbox& mailbox) try {
    mailbox.mute();
    while (!mailbox.is_idle()) {
        engine_.flush();
        environment_->wait(engine_.core().fence_time / 16);
        engine_.core().now = environment_->now();
        engine_.poll();
    }
} catch (const std::bad_alloc&) {
    give_up();
}

void Runtime::stop() {
    {
        const std::scoped_lock lock{mutex_};
        is_stopping_ = true;
        for (const auto& mailbox : mailboxes_) mailbox->is_closing = true;
    }
    call([&](Engine& engine) {
        has_closing_ = true;
        // Only the loop changes the list now.
        for (const auto& mailbox : mailboxes_) mailbox->cancel_all(Errc::shut_down);
        engine.begin_stop();
    });
    if (is_on_loop()) return;  // The loop cannot wait for itself.
    await(this, [&] { return has_stopped_.load(); });
    const std::scoped_lock one_joiner{stop_mutex_};
    if (thread_.joinable()) thread_.join();
}

}  // namespace railyard::engine

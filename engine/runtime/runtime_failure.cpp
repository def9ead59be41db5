// A loop that finds no memory. An allocation may fail halfway through any change, so the engine's state is
// not trusted again: the drivers let go, each ticket gets its final event, and the rest is never touched.
#include <algorithm>

#include "engine/runtime/alarm.hpp"
#include "engine/runtime/runtime.hpp"

namespace railyard::engine {
namespace {

EventKind ending_of(const Pending& pending) {
    if (const auto* operation = dynamic_cast<const Operation*>(&pending)) {
        if (operation->is_atomic()) return EventKind::atomic_done;
        return operation->is_put() ? EventKind::put_done : EventKind::get_done;
    }
    if (dynamic_cast<const Entry*>(&pending) != nullptr) return EventKind::unlinked;
    return dynamic_cast<const Alarm*>(&pending) != nullptr ? EventKind::alarm : EventKind::get_done;
}

/// The tickets whose final events wait for delivery.
class Endings {
public:
    explicit Endings(const std::vector<Notification>& outbox) {
        for (const auto& [client, event] : outbox) {
            if (event.is_final()) tickets_.emplace_back(client, event.ticket);
        }
        std::ranges::sort(tickets_);
    }
    [[nodiscard]] bool has(const Client& client, Ticket ticket) const {
        return std::ranges::binary_search(tickets_, std::pair{&client, ticket});
    }

private:
    std::vector<std::pair<const Client*, Ticket>> tickets_;
};

}  // namespace

void Runtime::give_up(const Command* in_hand) {
    if (kept_alive_ != nullptr) throw;  // Not even the reserve was enough.
    environment_->release_reserve();
    kept_alive_ = shared_from_this();
    engine_.abandon();
    Core& core = engine_.core();
    core.log.write(LogLevel::error, "the node is out of memory, so it ends all work and stops");

    const std::scoped_lock lock{mutex_};
    is_stopping_ = has_closing_ = needs_turn_ = true;
    const Endings ended{core.outbox};
    for (const auto& mailbox : mailboxes_) {
        mailbox->is_closing = true;
        mailbox->disown_all([&](const Pending& pending) {
            if (ended.has(*mailbox, pending.ticket())) return;
            pending.report(
                {.kind = ending_of(pending), .outcome = Outcome::unknown, .error = Errc::no_resources});
        });
    }

    // What was submitted, and has not come far enough to be pending.
    const Endings begun{core.outbox};
    const auto refuse = [&](const Command& command) {
        const auto end = [&](EventKind kind, const auto* call) {
            if (call == nullptr || begun.has(*command.mailbox, command.ticket)) return;
            command.mailbox->report({.kind = kind,
                                     .outcome = Outcome::not_carried_out,
                                     .error = Errc::no_resources,
                                     .ticket = command.ticket,
                                     .user = call->user});
        };
        end(EventKind::put_done, std::get_if<Put>(&command.call));
        end(EventKind::get_done, std::get_if<Get>(&command.call));
        end(EventKind::atomic_done, std::get_if<Atomic>(&command.call));
        end(EventKind::unlinked, std::get_if<Post>(&command.call));
        end(EventKind::alarm, std::get_if<AlarmCall>(&command.call));
    };
    for (std::vector<Command>* commands : {&taken_commands_, &commands_}) {
        std::ranges::for_each(*commands, refuse);
        commands->clear();
    }
    if (in_hand != nullptr) refuse(*in_hand);
}

void Runtime::give_up_turn() {
    give_up();
    auto rest = taken_events_.begin() + static_cast<std::ptrdiff_t>(std::exchange(delivered_, 0));
    // An event that found no room in its queue is tried again. One that a handler has seen is not.
    if (rest != taken_events_.end() &&
        (rest->client == nullptr || static_cast<Mailbox*>(rest->client)->has_handler())) {
        ++rest;
    }
    std::vector<Notification>& outbox = engine_.core().outbox;
    outbox.insert(outbox.begin(), rest, taken_events_.end());
    taken_events_.clear();
    publish(nullptr);
}

bool Runtime::perform(const std::function<void(Engine&)>& action) try {
    carry_out();
    action(engine_);
    return true;
} catch (const std::bad_alloc&) {
    if (kept_alive_ != nullptr) return false;
    give_up();
    return perform(action);  // Its caller needs an answer, and now gets that of a node that has stopped.
}

}  // namespace railyard::engine

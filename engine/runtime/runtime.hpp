// Drives an engine, and stands between it and the user's threads.
//
// "The loop" is whichever thread is driving: the node's own, or the caller's for the length of a call. Only
// it touches the engine. Other threads queue what they want, and wait to be told.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <variant>
#include <vector>

#include "engine/engine.hpp"
#include "engine/runtime/arguments.hpp"
#include "engine/runtime/mailbox.hpp"

namespace railyard::engine {

/// What Runtime::give_up() cannot cope with ends the process, on whichever thread. Unwinding would leave
/// rails that still use the buffers of operations which never end.
auto unbroken(const auto& step) noexcept {  // NOLINT(bugprone-exception-escape)
    return step();
}

class Runtime final : private Submissions, public std::enable_shared_from_this<Runtime> {
public:
    Runtime(const Config& config, NodeOptions options, std::unique_ptr<Environment> environment,
            std::vector<Driver> drivers, const Limits& limits);
    Runtime(const Runtime&) = delete;
    Runtime& operator=(const Runtime&) = delete;
    ~Runtime() override = default;

    Result<void> start();
    void stop();

    [[nodiscard]] std::shared_ptr<Mailbox> open(EventHandler handler, const EndpointOptions& options);
    void close(Mailbox& mailbox);
    /// For a Put, a Get, an Atomic, a Post or an AlarmCall. It takes `call`: they are large, so they move
    /// only once, and only if they have to be queued.
    template <typename Call>
    Result<Ticket> submit(Mailbox& mailbox, Call& call);
    void cancel(Mailbox& mailbox, Ticket ticket);
    [[nodiscard]] std::optional<Event> wait(Mailbox& mailbox, Duration timeout);

    /// Runs `action` on the loop, after all earlier submissions, and waits for it. If it finds no memory, the
    /// node gives up and it runs a second time. If it finds none then, this throws std::bad_alloc.
    void call(const std::function<void(Engine&)>& action);

    bool progress();
    [[nodiscard]] TimePoint prepare_to_sleep();

    [[nodiscard]] bool is_on_loop() const {
        return driver_.load(std::memory_order_relaxed) == std::this_thread::get_id();
    }
    [[nodiscard]] DrivenBy driven_by() const { return driven_by_; }
    [[nodiscard]] Environment& environment() { return *environment_; }
    /// What never changes after the start may be read from any thread.
    [[nodiscard]] const Core& constants() { return engine_.core(); }
    [[nodiscard]] const Catalogue& drivers() const { return engine_.drivers(); }

private:
    struct Cancel {};
    /// It lives in the thread that waits for it, so that closing and stopping need no memory.
    struct Action : Link<> {
        const std::function<void(Engine&)>* run = nullptr;
        bool has_failed = false;
        std::atomic<bool> is_done = false;
    };
    struct Command {
        template <typename Call>
        Command(Mailbox* owner, Ticket issued, TimePoint when, Call&& taken)
            : mailbox{owner}, ticket{issued}, submitted{when}, call{std::forward<Call>(taken)} {}

        Mailbox* mailbox;
        Ticket ticket;
        TimePoint submitted;
        std::variant<Put, Get, Atomic, Post, AlarmCall, Cancel> call;
    };
    /// A thread that waits for the loop to do something, or to be free.
    struct Waiter : Link<> {
        const void* topic = nullptr;
        std::condition_variable signal;
    };

    void carry_out() override;
    void carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, const Put& put);
    void carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, const Get& get);
    void carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, const Atomic& atomic);
    void carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, const Post& post);
    void carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, const AlarmCall& alarm);
    static void carry_out(Mailbox& mailbox, Ticket ticket, TimePoint submitted, Cancel cancel);
    void run_actions();
    void rouse_loop();

    void run();
    bool turn(Duration longest_wait);
    [[nodiscard]] Duration longest_sleep();
    void deliver_events();
    void finish_closing();
    void close_from_handler(Mailbox& mailbox);

    /// From a handler of std::bad_alloc, on the loop. `in_hand` has its ticket, and is in no queue.
    void give_up(const Command* in_hand = nullptr);
    void give_up_turn();
    /// False if it finds no memory even though the node has given up.
    [[nodiscard]] bool perform(const std::function<void(Engine&)>& action);

    bool enter();
    void leave_loop();
    /// Drives the loop if nobody else does; otherwise sleeps until `topic` is published. False at `until`.
    bool await(const void* topic, const std::function<bool()>& is_done, TimePoint until = never);
    void sleep_on(const void* topic, const std::function<bool()>& is_done, TimePoint until);
    void publish(const void* topic);

    std::unique_ptr<Environment> environment_;
    Engine engine_;
    DrivenBy driven_by_;
    std::thread thread_;
    std::atomic<std::thread::id> driver_{};
    std::atomic<bool> is_asleep_ = false;
    std::atomic<bool> has_stopped_ = false;

    std::mutex mutex_;  // Guards the next five. The loop takes it only when a flag says that there is cause.
    std::vector<Command> commands_;
    List<Action> actions_;
    std::vector<std::shared_ptr<Mailbox>> mailboxes_;
    List<Waiter> waiters_;
    bool is_stopping_ = false;
    std::atomic<bool> has_commands_ = false;
    std::atomic<bool> has_actions_ = false;
    std::atomic<int> waiter_count_ = 0;
    std::mutex stop_mutex_;

    // The loop's own.
    std::vector<Command> taken_commands_;
    std::vector<Notification> taken_events_;
    std::size_t delivered_ = 0;            ///< Of those.
    std::shared_ptr<Runtime> kept_alive_;  ///< Once it has given up, not even its destructor is safe.
    bool has_closing_ = false;
    bool needs_turn_ = false;  ///< An action has run outside a turn.
};

}  // namespace railyard::engine

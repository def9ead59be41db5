// One interface's share of the node's loop: what is ready to run, and what the engine has yet to hear.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "platform/list.hpp"
#include "plugins/kit/notes.hpp"
#include "plugins/socket/fault.hpp"
#include "plugins/socket/message.hpp"
#include "railyard/units.hpp"

namespace railyard::socklnd {

class Loop;

/// Work that a poll runs when a descriptor is ready, a time has come, or somebody asks. It must not be
/// destroyed by its own work.
class Task : private ry_watcher, public platform::Link<> {
public:
    using Work = std::function<void(std::uint32_t events)>;
    using Timers = std::multimap<TimePoint, Task*>;

    Task(Loop& loop, Work work);
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    ~Task() { stop(); }

    /// Costs nothing if nothing changes. False if the host has no room for the watch.
    [[nodiscard]] bool watch(int descriptor, std::uint32_t events);
    void unwatch();
    void wake(std::uint32_t events = 0);
    /// An earlier time that is set already stays.
    void wake_at(TimePoint time);
    /// Its descriptor had input. While that keeps coming and the loop does not sleep, the task is told
    /// RY_READABLE on every poll instead of being watched: a read that finds nothing costs less than epoll.
    void had_input();
    /// Ends the watch, and forgets every reason to run.
    void stop();

private:
    friend class Loop;
    void cancel_timer();
    bool update_watch();

    Loop& loop_;
    Work work_;
    int descriptor_ = -1;
    std::uint32_t wanted_ = 0;
    std::uint32_t watched_ = 0;
    std::uint32_t events_ = 0;
    std::optional<Timers::iterator> timer_;
};

class Loop {
public:
    explicit Loop(const ry_host& host) : host_{host} {}

    /// As ry_lnd::poll and ry_lnd::arm.
    bool poll(TimePoint now);
    [[nodiscard]] TimePoint arm();
    /// The time of the latest poll, which outside a poll may be long past.
    [[nodiscard]] TimePoint now() const { return now_; }

    /// The engine hears of these from a poll: the notes first, and both before any later arrival.
    void finish(Message& message, ry_outcome outcome) {
        message.unlink();
        message.holder = nullptr;
        message.outcome = outcome;
        finished_.push_back(message);
    }
    void finish_all(MessageQueue& messages, ry_outcome outcome);
    void report(const ry_process& peer, Fault fault) {
        notes_.add(peer, {fault.side, std::move(fault.cause), fault.kind});
    }
    void report_interface() { report({}, {RY_SIDE_LOCAL, {}, RY_NOTE_INTERFACE}); }

    /// From a poll only.
    [[nodiscard]] ry_verdict parse(const ry_arrival& arrival) {
        if (has_news()) tell_engine();
        return host_.parse(&host_, &arrival);
    }
    /// As ry_host::objection.
    [[nodiscard]] const char* objection_to(const ry_process& caller) const {
        const bool can_ask = host_.size > offsetof(ry_host, objection) && host_.objection != nullptr;
        return can_ask ? host_.objection(&host_, &caller) : nullptr;
    }
    void log(ry_log_level level, const std::string& text) const { host_.log(&host_, level, text.c_str()); }

private:
    friend class Task;
    using Tasks = platform::List<Task>;

    [[nodiscard]] bool has_news() const { return !finished_.empty() || !notes_.empty(); }
    [[nodiscard]] TimePoint next_poll() const;
    void tell_engine();
    [[nodiscard]] bool is_spinning() const;
    bool spin();
    void end_streak();

    const ry_host& host_;
    TimePoint now_;
    Tasks ready_;
    Task::Timers timers_;
    /// Inputs of one task in quick succession.
    struct {
        Task* task = nullptr;
        std::uint64_t length = 0;
        TimePoint latest;
    } streak_;
    MessageQueue finished_;
    kit::Notes notes_;
};

}  // namespace railyard::socklnd

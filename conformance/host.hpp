// One interface of the plugin, under a host that holds it to the letter of lnd.h.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <thread>

#include "conformance/message.hpp"
#include "conformance/trial.hpp"
#include "conformance/watches.hpp"

namespace railyard::conformance {

/// Every message that was made; the id of each is its index.
using Messages = std::deque<Message>;

class Host {
public:
    /// `label` stands for it in the log.
    Host(Trial& trial, Messages& messages, const char* label);
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;

    Result<void> start(const std::string& interface, std::uint32_t pid = 0, std::uint32_t flags = 0);
    void shut_down();
    [[nodiscard]] bool is_running() const { return is_running_; }
    [[nodiscard]] const ry_ni_info& info() const { return info_; }
    [[nodiscard]] ry_process process() const { return {info_.nid, info_.pid}; }

    /// Registers the loan's regions, until it is sealed.
    void register_memory(Loan& loan);
    /// The next feed() or turn() gives it to the plugin, credits allowing.
    void enqueue(Message& message);
    void feed();
    /// Gives the recv for a message that was held.
    void answer(Message& message, bool is_wanted = true);
    /// Does nothing unless the plugin holds the loan, unfenced.
    void fence(Loan& loan);
    void fence_all();
    void reset_link(const ry_process& peer);
    [[nodiscard]] ry_status ctl(ry_command command, const void* argument);
    [[nodiscard]] std::optional<ry_link_facts> query(const ry_process& peer);

    /// One turn of a node's loop. True if anything happened.
    bool turn();
    void arm();
    [[nodiscard]] bool is_asleep() const;

    [[nodiscard]] std::size_t held() const { return held_.size(); }
    [[nodiscard]] std::size_t queued() const { return queue_.size(); }
    /// The plugin turned messages down, and holds none whose finalize would say that it has room.
    [[nodiscard]] bool awaits_room() const { return is_full_ && held_.empty(); }
    /// How often it has called parse or finalize.
    [[nodiscard]] std::uint64_t progress() const { return progress_; }
    /// How often it has said that a link broke.
    [[nodiscard]] std::size_t breaks() const { return breaks_; }

    bool is_frozen = false;  ///< It gets no turns, like a process that is stopped.
    bool may_sleep = false;  ///< It arms when idle, and then gets a turn only when its plugin asks for one.
    bool must_explain_failures = false;  ///< A send may fail only after a note of a broken link.

private:
    struct Held {
        Message* message;
        Loan* loan;
        TimePoint due = TimePoint::max();
        Rule due_by{};
    };
    class Call;

    [[nodiscard]] static Host& entered(const ry_host* host, const char* callback, bool needs_poll);
    ry_verdict parse(const ry_arrival& arrival);
    void finalize(ry_msg* msg, ry_outcome outcome, std::uint32_t fetched);
    void notify(const ry_note& note);

    void describe();
    void lend(Message& message, Loan& loan);
    [[nodiscard]] std::size_t free_credits() const;
    [[nodiscard]] TimePoint fence_deadline() const;
    void check_deadlines(TimePoint polled) const;
    void deregister_sealed();

    Trial& trial_;
    Record& record_;
    const ry_lnd& driver_;
    Messages& messages_;
    const char* label_;
    ry_host table_{};
    const std::thread::id thread_ = std::this_thread::get_id();
    std::string_view call_;  ///< The innermost entry of the plugin that is running.

    ry_ni* ni_ = nullptr;
    bool is_running_ = false;
    ry_ni_info info_{};
    Watches watches_;
    TimePoint asleep_until_{};

    std::deque<Message*> queue_;
    bool is_full_ = false;
    std::map<const ry_msg*, Held> held_;
    std::vector<Loan*> registered_;
    std::set<std::uint32_t> region_indices_;
    std::uint64_t progress_ = 0;
    std::size_t breaks_ = 0;
};

}  // namespace railyard::conformance

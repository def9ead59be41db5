#include "conformance/host.hpp"

#include <cstring>
#include <limits>
#include <random>

#include "wire/nid.hpp"

namespace railyard::conformance {
namespace {

constexpr std::string_view watcher_call = "a watcher's ready";

TimePoint now() { return std::chrono::steady_clock::now(); }

template <std::size_t Size>
std::string text_in(const char (&field)[Size]) {
    return {field, ::strnlen(field, Size)};
}

}  // namespace

/// Marks the time that is spent in one of the plugin's entries.
class Host::Call {
public:
    Call(Host& host, std::string_view name) : host_{host}, outer_{host.call_} {
        host.asleep_until_ = {};
        mark(name);
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { mark(outer_); }

private:
    void mark(std::string_view name) {
        host_.call_ = name;
        host_.record_.call.set(name);
        ++host_.record_.heartbeat;
    }

    Host& host_;
    std::string_view outer_;
};

Host::Host(Trial& trial, Messages& messages, const char* label)
    : trial_{trial},
      record_{trial.record},
      driver_{trial.driver()},
      messages_{messages},
      label_{label},
      watches_{record_} {
    table_.size = sizeof table_;
    table_.context = this;
    table_.parse = [](const ry_host* host, const ry_arrival* arrival) {
        return entered(host, "parse", true).parse(*arrival);
    };
    table_.finalize = [](const ry_host* host, ry_msg* msg, ry_outcome outcome, std::uint32_t fetched) {
        entered(host, "finalize", true).finalize(msg, outcome, fetched);
    };
    table_.notify = [](const ry_host* host, const ry_note* note) {
        entered(host, "notify", true).notify(*note);
    };
    table_.watch = [](const ry_host* host, int descriptor, std::uint32_t events, ry_watcher* watcher) {
        entered(host, "watch", false).watches_.change(descriptor, events, watcher);
        return RY_OK;
    };
    table_.log = [](const ry_host* host, ry_log_level /*level*/, const char* text) {
        const Host& self = entered(host, "log", false);
        self.record_.log(fmt::format("{}: {}", self.label_, text));
    };
}

// ---- Calls from the plugin ----

Host& Host::entered(const ry_host* host, const char* callback, bool needs_poll) {
    Host& self = *static_cast<Host*>(host->context);
    Record& record = self.record_;
    record.require(std::this_thread::get_id() == self.thread_, Rule::context,
                   "it called {} from a thread of its own", callback);
    record.require(!self.call_.empty(), Rule::context,
                   "it called {} on the host of an interface that was in no call", callback);
    record.require(needs_poll ? self.call_ == "poll" : self.call_ != watcher_call, Rule::context,
                   "it called {} from {}", callback, self.call_);
    return self;
}

ry_verdict Host::parse(const ry_arrival& arrival) {
    ++progress_;
    record_.require(arrival.size >= sizeof arrival, Rule::header, "an arrival's `size` is {}, not {}",
                    arrival.size, sizeof arrival);
    const std::uint64_t id = Message::id_in(arrival.header);
    record_.require(id < messages_.size(), Rule::header,
                    "a header arrived with a `command` that nobody sent");
    Message& message = messages_[id];
    message.arrive(process(), arrival);
    message.arrived_at = progress_;

    const Answer planned = message.plan.answer;
    const bool takes_no_recv =
        planned == Answer::take && (message.is_get() ? !message.is_fetch : message.plan.type == RY_ACK);
    if (takes_no_recv || planned == Answer::consume || planned == Answer::fatal) {
        message.is_served = takes_no_recv;
        message.far.seal();
        return planned == Answer::fatal ? RY_FATAL : RY_CONSUMED;
    }
    message.token = arrival.token;
    if (planned != Answer::hold) answer(message, planned == Answer::take);
    return RY_WANTED;
}

void Host::finalize(ry_msg* msg, ry_outcome outcome, std::uint32_t fetched) {
    ++progress_;
    const auto entry = held_.extract(msg);
    if (entry.empty()) {
        for (const Message& message : messages_) {
            for (const Loan* loan : {&message.near, &message.far}) {
                record_.require(loan->msg() != msg || !loan->outcome, Rule::finalize,
                                "it finalized the {} of {} twice", loan == &message.near ? "send" : "recv",
                                message.plan.to_string());
            }
        }
        record_.fail(Rule::finalize, "it finalized a message that it had not taken");
    }
    Message& message = *entry.mapped().message;
    Loan& loan = *entry.mapped().loan;
    const auto code = static_cast<std::uint32_t>(outcome);
    record_.require(code <= RY_MAY_HAVE_ARRIVED, Rule::outcome, "it gave finalize the outcome {}", code);
    record_.require(!must_explain_failures || outcome < RY_NEVER_LEFT || loan.is_fenced || breaks_ > 0,
                    Rule::notify, "{} ended {} before any RY_NOTE_CLOSED or RY_NOTE_REFUSED",
                    message.plan.to_string(), name_of(outcome));
    message.finalize(loan, outcome, fetched);
    if (&loan == &message.far) message.received_at = progress_;
    is_full_ = false;
}

void Host::notify(const ry_note& note) {
    record_.require(note.size >= sizeof note, Rule::notify, "a note's `size` is {}, not {}", note.size,
                    sizeof note);
    if (note.kind == RY_NOTE_ROOM) is_full_ = false;
    if (note.kind != RY_NOTE_CLOSED && note.kind != RY_NOTE_REFUSED) return;
    const bool is_known = std::ranges::any_of(messages_, [&](const Message& message) {
        return wire::ProcessEqual{}(message.to, note.peer) || wire::ProcessEqual{}(message.from, note.peer);
    });
    if (is_known) ++breaks_;
    record_.log(fmt::format("{}: {} for {}: {}", label_,
                            note.kind == RY_NOTE_CLOSED ? "RY_NOTE_CLOSED" : "RY_NOTE_REFUSED",
                            wire::from_abi(note.peer).to_string(), note.cause != nullptr ? note.cause : ""));
}

// ---- Start and end ----

Result<void> Host::start(const std::string& interface, std::uint32_t pid, std::uint32_t flags) {
    const conf::ResolvedNet& net = trial_.net();
    const std::vector<ry_setting> settings = conf::driver_settings(net);
    std::random_device entropy;
    const std::uint64_t random = std::uniform_int_distribution<std::uint64_t>{}(entropy);
    const ry_start start{sizeof start, flags,  interface.c_str(), net.net.type, net.net.number,
                         pid,          random, settings.data()};
    ry_error error{};
    if (const Call call{*this, "startup"};
        driver_.startup(&driver_, &table_, &start, &ni_, &error) != RY_OK) {
        record_.require(error.cause[0] != 0, Rule::startup, "startup failed, and gave no cause");
        watches_.require_none("a startup that failed");
        return Error{Errc::bad_config, text_in(error.cause), text_in(error.cure), interface};
    }
    is_running_ = true;
    describe();
    record_.require(pid == 0 || info_.pid == pid, Rule::describe, "it was started with PID {}, and gives {}",
                    pid, info_.pid);
    return {};
}

void Host::describe() {
    info_ = {};
    info_.size = sizeof info_;
    const Call call{*this, "describe"};
    driver_.describe(ni_, &info_);
}

void Host::shut_down() {
    if (!std::exchange(is_running_, false)) return;
    {
        const Call call{*this, "shutdown"};
        driver_.shutdown(ni_);
    }
    watches_.require_none("shutdown");
    for (const auto& [msg, held] : held_) held.loan->seal();
    for (Message& message : messages_) {
        if (wire::ProcessEqual{}(message.to, process())) message.token.reset();
    }
    held_.clear();
    queue_.clear();
    registered_.clear();
    region_indices_.clear();
    is_full_ = false;
}

// ---- Memory ----

void Host::register_memory(Loan& loan) {
    if (loan.regions().empty()) return;
    registered_.push_back(&loan);
    for (ry_region& region : loan.regions()) {
        while (!region_indices_.insert(region.index).second) ++region.index;
        if (driver_.register_memory == nullptr) continue;
        ry_error error{};
        const Call call{*this, "register_memory"};
        const ry_status status = driver_.register_memory(ni_, &region, &error);
        record_.require(status == RY_OK, Rule::registration, "it refused a region of {} bytes: {}; {}",
                        region.length, text_in(error.cause), text_in(error.cure));
    }
}

void Host::deregister_sealed() {
    std::erase_if(registered_, [this](Loan* loan) {
        if (!loan->is_sealed()) return false;
        for (const ry_region& region : loan->regions()) {
            const Call call{*this, "deregister_memory"};
            if (driver_.deregister_memory != nullptr) driver_.deregister_memory(ni_, &region);
            region_indices_.erase(region.index);
        }
        return true;
    });
}

// ---- Messages ----

void Host::enqueue(Message& message) {
    asleep_until_ = {};
    queue_.insert((message.plan.flags & RY_MSG_PRIORITY) != 0 ? queue_.begin() : queue_.end(), &message);
}

std::size_t Host::free_credits() const {
    const bool is_extended = (trial_.link_flags & RY_LINK_EXTENDED) != 0;
    std::size_t limit = std::numeric_limits<std::size_t>::max();
    for (const std::size_t credits : {is_extended ? info_.extended_credits : info_.credits,
                                      is_extended ? info_.extended_peer_credits : info_.peer_credits}) {
        if (credits != 0) limit = std::min(limit, credits);
    }
    const auto sends = std::ranges::count_if(
        held_, [](const auto& entry) { return entry.second.loan == &entry.second.message->near; });
    return limit - std::min(limit, static_cast<std::size_t>(sends));
}

void Host::feed() {
    while (!queue_.empty() && !is_full_) {
        const Message& first = *queue_.front();
        // As in the engine, priority takes no credit.
        const std::size_t most = (first.plan.flags & RY_MSG_PRIORITY) != 0 ? 1 : free_credits();
        std::vector<ry_msg*> batch;
        for (const Message* message : queue_) {
            if (batch.size() == most || message->plan.link_flags != first.plan.link_flags) break;
            batch.push_back(message->near.msg());
        }
        if (batch.empty()) return;
        const ry_link link{first.to, first.plan.link_flags | trial_.link_flags};
        const Call call{*this, "send"};
        std::size_t taken = driver_.send(ni_, &link, batch.data(), batch.size());
        record_.require(taken <= batch.size(), Rule::room, "send took {} of {} messages", taken,
                        batch.size());
        is_full_ = taken < batch.size();
        for (; taken > 0; --taken, queue_.pop_front()) lend(*queue_.front(), queue_.front()->near);
    }
}

void Host::lend(Message& message, Loan& loan) {
    loan.is_held = true;
    held_.emplace(loan.msg(), Held{&message, &loan});
}

void Host::answer(Message& message, bool is_wanted) {
    const std::optional<std::uint64_t> token = std::exchange(message.token, std::nullopt);
    if (!token) return;
    message.is_served = is_wanted;
    const bool moves_data = is_wanted && (!message.is_get() || message.is_fetch);
    if (moves_data) {
        lend(message, message.far);
    } else {
        message.far.seal();
    }
    const Call call{*this, "recv"};
    driver_.recv(ni_, *token, moves_data ? message.far.msg() : nullptr);
}

/// A plugin that needs time gets more than it asks for, since a busy machine is not its fault.
TimePoint Host::fence_deadline() const {
    return info_.fence_ns == 0 ? now() : now() + Duration{info_.fence_ns} + trial_.patience();
}

void Host::fence(Loan& loan) {
    const auto entry = held_.find(loan.msg());
    if (entry == held_.end() || std::exchange(loan.is_fenced, true)) return;
    entry->second.due = fence_deadline();
    entry->second.due_by = Rule::fence;
    const Call call{*this, "fence"};
    driver_.fence(ni_, loan.msg());
}

void Host::fence_all() {
    queue_.clear();
    for (const auto& [msg, held] : held_) fence(*held.loan);
}

void Host::reset_link(const ry_process& peer) {
    queue_.clear();
    is_full_ = false;
    for (auto& [msg, held] : held_) {
        held.due = fence_deadline();
        held.due_by = Rule::ctl;
    }
    const ry_status status = ctl(RY_CTL_RESET_LINK, &peer);
    record_.require(status == RY_OK, Rule::ctl, "RY_CTL_RESET_LINK gave status {}", static_cast<int>(status));
}

ry_status Host::ctl(ry_command command, const void* argument) {
    const Call call{*this, "ctl"};
    return driver_.ctl(ni_, command, argument);
}

std::optional<ry_link_facts> Host::query(const ry_process& peer) {
    ry_link_facts facts{};
    facts.size = sizeof facts;
    const Call call{*this, "query"};
    return driver_.query(ni_, &peer, &facts) == RY_OK ? std::optional{facts} : std::nullopt;
}

// ---- The loop ----

bool Host::turn() {
    if (!is_running_ || is_frozen || (may_sleep && is_asleep())) return false;
    feed();
    {
        const Call call{*this, watcher_call};
        watches_.tell_watchers();
    }
    const TimePoint polled = now();
    const std::uint64_t before = progress_;
    bool was_busy = false;
    {
        const Call call{*this, "poll"};
        was_busy = driver_.poll(ni_, polled.time_since_epoch().count()) != 0 || progress_ != before;
    }
    check_deadlines(polled);
    deregister_sealed();
    if (info_.state != RY_NI_UP) describe();
    if (may_sleep && !was_busy) arm();
    return was_busy;
}

void Host::check_deadlines(TimePoint polled) const {
    for (const auto& [msg, held] : held_) {
        if (polled < held.due) continue;
        record_.fail(
            held.due_by,
            fmt::format("the {} of {} was not finalized {} after {}; fence_ns is {}",
                        held.loan == &held.message->near ? "send" : "recv", held.message->plan.to_string(),
                        info_.fence_ns == 0 ? "by the first poll" : "in time",
                        held.due_by == Rule::fence ? "its fence" : "the reset", info_.fence_ns));
    }
}

void Host::arm() {
    const Call call{*this, "arm"};
    asleep_until_ = TimePoint{Duration{driver_.arm(ni_)}};
}

bool Host::is_asleep() const { return now() < asleep_until_ && !watches_.is_any_ready(); }

}  // namespace railyard::conformance

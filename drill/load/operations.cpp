#include "drill/load/operations.hpp"

#include <numeric>

#include "drill/plan/read_workloads.hpp"
#include "services/selftest/message.hpp"
#include "services/selftest/selftest.hpp"

namespace railyard::drill {
namespace {

constexpr Portal drill_portal{59};
static_assert(drill_portal >= first_reserved_portal);
constexpr Duration pause_after_failure = 10ms;

/// A buffer for each operation in flight.
class Slots {
public:
    Slots(std::size_t count, Bytes size) : size_{size.count()}, memory_(count * size_) {}

    [[nodiscard]] std::span<std::byte> operator[](std::uint64_t slot) {
        return std::span{memory_}.subspan(slot * size_, size_);
    }

private:
    std::size_t size_;
    std::vector<std::byte> memory_;
};

class Initiator final : public Role {
public:
    Initiator(const Job& job, Node& node, const PeerId& target)
        : job_{job},
          target_{target},
          slots_{job.workload.concurrency + 1, job.workload.size},
          free_(job.workload.concurrency),
          pace_{job.workload.interval},
          endpoint_{node.open([this](const Event& event) { handle(event); })} {
        std::iota(free_.begin(), free_.end(), 0);
        if (job.workload.kind == Work::echo) {
            endpoint_
                .post({.portal = selftest::portal,
                       .match_bits = selftest::match_bits(selftest::Message::answer, client_),
                       .memory = slots_[job.workload.concurrency],
                       .placement = Placement::at_its_offset,
                       .uses = Post::unlimited})
                .value();
        }
        endpoint_.alarm({}).value();
    }
    ~Initiator() override { endpoint_.close(); }

private:
    /// An operation's `user` word.
    struct Tag {
        std::uint64_t number;
        std::uint64_t slot;

        [[nodiscard]] static Tag of(std::uint64_t user) {
            return {user & Job::number_mask, user >> Job::number_bits};
        }
        [[nodiscard]] std::uint64_t user() const { return slot << Job::number_bits | number; }
    };

    void handle(const Event& event) {
        switch (event.kind) {
            case EventKind::alarm: has_alarm_ = false; break;
            case EventKind::put_done:
            case EventKind::get_done:
            case EventKind::atomic_done: complete(event); break;
            case EventKind::put_received:
                if (event.ok()) job_.ledger.arrive(event.header_data, event.length);
                return;
            default: return;
        }
        if (event.error != Errc::shut_down) submit_what_is_due();
    }

    void submit_what_is_due() {
        const TimePoint now = clock_now();
        while (!free_.empty() && pace_.due() <= now) {
            const auto number = job_.ledger.open();
            if (!number) return;
            const Tag tag{*number, free_.back()};
            free_.pop_back();
            pace_.step(now);
            if (const auto ticket = submit(tag); !ticket)
                fail(tag, Outcome::not_carried_out, ticket.error().code);
        }
        if (!free_.empty() && !has_alarm_) has_alarm_ = static_cast<bool>(endpoint_.alarm(pace_.due() - now));
    }

    Result<Ticket> submit(const Tag& tag) {
        const std::uint64_t key = job_.key_of(tag.number);
        switch (job_.workload.kind) {
            case Work::get:
                return endpoint_.get({.from = target_,
                                      .portal = drill_portal,
                                      .match_bits = key,
                                      .into = slots_[tag.slot],
                                      .offset = Pattern::offset_of(key),
                                      .user = tag.user()});
            case Work::atomics:
                return endpoint_.atomic({.to = target_,
                                         .portal = drill_portal,
                                         .match_bits = key,
                                         .operand = AtomicValue::u64(1),
                                         .user = tag.user()});
            case Work::echo:
                return endpoint_.put({.to = target_,
                                      .portal = selftest::portal,
                                      .match_bits = selftest::match_bits(selftest::Message::echo, client_),
                                      .data = job_.bytes_of(tag.number),
                                      .offset = place_at_server(tag),
                                      .header_data = tag.number,
                                      .user = tag.user()});
            default:
                return endpoint_.put({.to = target_,
                                      .portal = drill_portal,
                                      .match_bits = key,
                                      .data = job_.bytes_of(tag.number),
                                      .user = tag.user()});
        }
    }

    void complete(const Event& event) {
        const Tag tag = Tag::of(event.user);
        const bool is_echo = job_.workload.kind == Work::echo;
        const bool has_read = event.kind == EventKind::get_done;
        if (!event.ok())
            return fail(tag, is_echo && has_read ? Outcome::unknown : event.outcome, event.error);
        if (is_echo && !has_read) return read_back(tag);

        if (has_read && !same_bytes(slots_[tag.slot].first(event.length.count()), job_.bytes_of(tag.number)))
            job_.ledger.corrupt(tag.number);
        if (has_read && !is_echo) job_.ledger.arrive(tag.number, job_.workload.size);
        if (event.kind == EventKind::atomic_done)
            job_.ledger.note(event.old_value.as_u64(), Ledger::Once::old_value);
        release(tag, Outcome::done);
    }

    /// A selftest server checks nothing, and answers with any bytes. But it keeps what it is sent.
    void read_back(const Tag& tag) {
        const auto ticket = endpoint_.get({.from = target_,
                                           .portal = selftest::portal,
                                           .match_bits = selftest::match_bits(selftest::Message::bulk),
                                           .into = slots_[tag.slot],
                                           .offset = place_at_server(tag),
                                           .user = tag.user()});
        if (!ticket) fail(tag, Outcome::unknown, ticket.error().code);
    }

    /// In the half of its buffer that selftests leave alone, where another drill is unlikely to be.
    [[nodiscard]] Bytes place_at_server(const Tag& tag) const {
        constexpr Bytes half = selftest::max_size / 2;
        static_assert(max_in_flight < half);
        const Bytes room = half - job_.workload.size * job_.workload.concurrency;
        return half + Bytes{client_ % room.count()} + job_.workload.size * tag.slot;
    }

    void fail(const Tag& tag, Outcome outcome, Errc error) {
        const bool has_no_server = job_.workload.kind == Work::echo && error == Errc::no_match;
        job_.ledger.complain(error == Errc::shut_down ? "it had not arrived when its node stopped"
                             : has_no_server          ? "the peer runs no `railyard run --selftest`"
                                                      : describe(error));
        pace_.hold_until(clock_now() + pause_after_failure);
        release(tag, outcome);
    }

    void release(const Tag& tag, Outcome outcome) {
        job_.ledger.end(tag.number, outcome);
        free_.push_back(tag.slot);
    }

    Job job_;
    PeerId target_;
    std::uint64_t client_ = support::random_id();
    Slots slots_;  // The last one takes the answers to echoes.
    std::vector<std::uint64_t> free_;
    Pace pace_;
    bool has_alarm_ = true;
    Endpoint endpoint_;
};

class Target final : public Role {
public:
    Target(const Job& job, Node& node)
        : job_{job},
          buffers_{job.workload.kind == Work::messages ? 2 * std::size_t{job.workload.concurrency} : 0},
          slots_{buffers_, job.workload.size},
          endpoint_{node.open([this](const Event& event) { handle(event); })} {
        node.set_lazy(drill_portal).value();
        for (std::uint64_t slot = 0; slot < buffers_; ++slot) offer(slots_[slot], Access::put, slot).value();
        if (job.workload.kind == Work::get) offer(job.pattern.all(), Access::get).value();
        if (job.workload.kind == Work::atomics) offer(job.ledger.word(), Access::atomic).value();
    }
    ~Target() override { endpoint_.close(); }

private:
    /// Each message gets a buffer of its own, so that a repeat is seen whole.
    Result<Ticket> offer(const Buffer& memory, Access access, std::uint64_t slot = 0) {
        return endpoint_.post({.portal = drill_portal,
                               .match_bits = job_.key_of(0),
                               .ignore_bits = Job::number_mask,
                               .memory = memory,
                               .access = access,
                               .placement = Placement::at_its_offset,
                               .uses = access == Access::put ? 1 : Post::unlimited,
                               .user = slot});
    }

    void handle(const Event& event) {
        if (!event.ok()) return;
        const std::uint64_t number = event.match_bits & Job::number_mask;
        switch (event.kind) {
            case EventKind::put_received:
                if (!same_bytes(slots_[event.user].first(event.length.count()), job_.bytes_of(number)))
                    job_.ledger.corrupt(number);
                [[fallthrough]];
            case EventKind::atomic_received: job_.ledger.arrive(number, job_.workload.size); return;
            case EventKind::get_served: return job_.ledger.note(number, Ledger::Once::served);
            case EventKind::unlinked:
                // It fails only while the node stops.
                if (event.error == Errc::none)
                    static_cast<void>(offer(slots_[event.user], Access::put, event.user));
                return;
            default: return;
        }
    }

    Job job_;
    std::size_t buffers_;
    Slots slots_;
    Endpoint endpoint_;
};

}  // namespace

std::unique_ptr<Role> start_initiator(const Job& job, Node& node, const PeerId& target) {
    return std::make_unique<Initiator>(job, node, target);
}

std::unique_ptr<Role> start_target(const Job& job, Node& node) { return std::make_unique<Target>(job, node); }

}  // namespace railyard::drill

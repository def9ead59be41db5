// The operations for one peer: their queue, their numbers, and what the answers mean.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/delivery/operation.hpp"
#include "engine/delivery/seq_ring.hpp"

namespace railyard::engine {

struct Candidates;

class Initiator {
public:
    explicit Initiator(Peer& peer);

    void enqueue(Operation& operation);
    /// Sends what the paths and the window have room for.
    void pump();
    /// Gives up the turn that it has booked, which under the old cap may be far off.
    void cap_changed(Priority priority);

    /// An association has opened, and its numbers start here.
    void start_at(wire::Seq first);
    /// The association is over. With `may_move_on`, what cannot have arrived waits for the next one.
    void end_all(Errc reason, bool may_move_on);
    /// Sends the operations that wait for a NID which the peer no longer has to the peer that has it.
    void hand_on_strays();
    void release_memory() { awaited_.release_memory_if_empty(); }

    // What the peer says.
    void acknowledged_below(wire::Seq ack);
    void acknowledged(wire::Seq seq);
    void result(wire::Seq seq, std::uint32_t status, std::uint64_t value);
    ry_verdict data(wire::Seq seq, Path& path, const ry_arrival& arrival);

    // What becomes of its requests and operations.
    /// It was carried out, for `length` bytes.
    void answered(Request& request, Bytes length);
    void send_failed(Request& request, const Transit& transit);
    /// Takes a request off its path, to be sent by another if that is safe.
    void reroute(Flight& flight);
    void withdraw(Operation& operation, bool has_succeeded);

    [[nodiscard]] const Peer& peer() const { return peer_; }
    /// The lowest number whose outcome is awaited, or the next.
    [[nodiscard]] wire::Seq floor() const { return awaited_.base(); }
    [[nodiscard]] wire::Seq next() const { return awaited_.end(); }
    [[nodiscard]] std::uint32_t operation_count() const { return operation_count_; }
    [[nodiscard]] bool has_work() const { return operation_count_ > 0 || open_transfers_ > 0; }

private:
    struct Pick {
        Path& path;
        TimePoint trial_ends;
    };

    /// The work of one priority that waits for its turn.
    struct Lane {
        List<Operation> queue;
        List<Flight> ready;  ///< Requests that need a number and a path.
        Bytes booked;        ///< With the rate cap, and not sent yet.
        TimePoint booked_for{};

        [[nodiscard]] bool is_empty() const { return queue.empty() && ready.empty(); }
    };

    [[nodiscard]] Lane& lane(Priority priority) { return priority == Priority::urgent ? urgent_ : normal_; }
    void make_ready(Request& request) { move_to(lane(request.priority).ready, request); }
    bool send_next();
    bool send_copy(Request& request);
    bool send_urgent();
    bool send_normal();
    /// If the rate cap lets `size` leave now, it is counted. Otherwise the peer is woken when it does.
    bool spend(Priority priority, Bytes size);
    void wake();
    /// Whether it is an atomic, and the peer is known to have none.
    [[nodiscard]] bool lacks_atomics_for(const Operation& operation) const;
    bool begin(Operation& operation);
    bool cut_slice(Operation& operation);
    bool send_ready(Request& request);
    bool send_by_best_of(const Candidates& fit, Request& request);
    [[nodiscard]] std::optional<Pick> pick(const Candidates& fit, const Operation* operation, Bytes size,
                                           bool is_copy) const;
    void send(Request& request, const Pick& pick);
    void set_backlog(Operation& operation, Bytes backlog);

    void opened(Operation& operation, Bytes length);
    void refused(Request& request, Errc reason);
    void park(Request& request);
    void unpark(std::size_t count);
    void retry_parked();
    void stop_awaiting(Request& request, bool is_kept_by_target);
    void close_transfer(Operation& operation, bool has_succeeded);
    void free_transfer();
    [[nodiscard]] Request* awaiting(wire::Seq seq) { return awaited_.holds(seq) ? awaited_[seq] : nullptr; }
    [[nodiscard]] static Request* first_of(List<Flight>& queue) {
        return queue.empty() ? nullptr : static_cast<Request*>(&queue.front());
    }

    Peer& peer_;
    List<Operation, OfPeer> operations_;
    Lane normal_;
    Lane urgent_;
    List<Operation> transfers_;     ///< Open, and waiting for their turn to be cut.
    Operation* cutting_ = nullptr;  ///< The one transfer that is in the queue.
    Bytes cut_this_turn_;
    List<Flight> stranded_;  ///< Requests that keep their number, and need another path.
    List<Flight> parked_;    ///< Deferred by the target.
    List<Flight> opens_;     ///< OPENs beyond the peer's limit of transfers.
    List<Flight> closes_;    ///< CLOSEs that must not overtake their OPEN.
    SeqRing<Request*> awaited_;
    wire::Seq acknowledged_ = 0;
    Bytes backlog_;
    std::uint32_t operation_count_ = 0;
    std::uint32_t open_transfers_ = 0;
    std::uint8_t urgent_out_ = 0;
    std::uint8_t urgent_in_a_row_ = 0;
    Timer cap_timer_;
    Timer parking_timer_;
    Duration parking_time_;
};

}  // namespace railyard::engine

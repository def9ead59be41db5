// One queue pair to a peer, from the first step of the call to the fence at its end.
#pragma once

#include <optional>

#include "plugins/o2ib/credits.hpp"
#include "plugins/o2ib/queue_pair.hpp"

namespace railyard::o2ib {

class Link;

/// A fenced transfer has this long at most to end by itself, before its connection is broken.
inline constexpr Duration longest_grace = 25ms;

enum class Lane : std::uint8_t { ordinary, priority };

/// Nothing here throws: a failure closes the connection. A closed one is destroyed at the end of the poll.
class Connection : public Busy {
public:
    Connection(Link& link, Adapter& adapter, Lane lane);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    /// The fence: stops the adapter and revokes all keys, and only then lets go of the messages.
    ~Connection();

    // connection.cpp

    void dial(const Proposal& proposal);
    void accept(CmId id, const Message& request, unsigned reads);
    void handle(const CmEvent& event);
    /// Tells the link, unless that has asked for it.
    void close(const Fault& fault);
    void abandon();
    /// Enforces the deadlines, and returns when to do so again.
    [[nodiscard]] TimePoint check();
    void query(ry_link_facts& facts);
    void fence(Transfer& transfer);

    [[nodiscard]] Lane lane() const { return lane_; }
    [[nodiscard]] bool is_established() const { return state_ == State::established; }
    [[nodiscard]] bool is_ours() const { return is_ours_; }
    [[nodiscard]] bool is_sending() const { return is_established() && !queue_pair_->is_idle(); }
    [[nodiscard]] Stamp peer_stamp() const { return remote_.stamp; }

    // connection_send.cpp

    void enqueue(Transfer& transfer);
    /// Posts all that credits and room allow, with one doorbell.
    void flush();

    // connection_receive.cpp

    void complete(const ibv_wc& completion);
    /// As ry_lnd::recv.
    void answer(Transfer& transfer, ry_msg* msg);

private:
    enum class State : std::uint8_t { resolving, calling, accepting, established, closed };

    void attempt(const auto& work) {
        try {
            work();
        } catch (const Failure& failure) {
            if (failure.error().code == Errc::abandoned)
                return close({RY_SIDE_REMOTE, failure.error().cause});
            context_.log(RY_LOG_ERROR, failure.what());
            close({RY_SIDE_LOCAL, failure.error().cause});
        }
    }
    void begin_step(State state);
    void bind_source();
    void resolve_address();
    void advance(const CmEvent& event);
    void make_queue_pair();
    void greet(Type type, int (*call)(rdma_cm_id*, rdma_conn_param*));
    void take_acceptance(const CmEvent& event);
    void take_rejection(const CmEvent& event);
    void connect_queue_pair();
    void establish();
    void wake() {
        if (!is_linked() && state_ != State::closed) adapter_.busy.push_back(*this);
    }

    void fill_batch();
    [[nodiscard]] bool has_room(bool is_priority) const;
    [[nodiscard]] Type request_type(const ry_msg& msg) const;
    [[nodiscard]] bool start(Transfer& transfer);
    [[nodiscard]] bool resume(Transfer& transfer);
    [[nodiscard]] bool move_data(Transfer& transfer);
    void acknowledge(Transfer& transfer);
    void send_report(const Transfer& transfer);
    void send_noop_if_due();
    [[nodiscard]] bool offer(Transfer& transfer, Role role, Message& message, Fragment& fragment);
    void send(Message& message, const ry_buffer& payload = {},
              std::optional<std::uint32_t> key_to_invalidate = {});

    void finish_posted(Transfer& transfer);
    [[nodiscard]] const char* receive(const ibv_wc& completion);
    [[nodiscard]] const char* take_request(const Message& message, const std::uint8_t* payload);
    [[nodiscard]] const char* take_put_answer(const Message& message);
    [[nodiscard]] const char* take_done(const Message& message, const ibv_wc& completion);
    [[nodiscard]] Transfer* awaiting(std::uint64_t cookie, Step step) const;
    void finish_exposed(Transfer& transfer);

    Link& link_;  ///< It may be gone once the connection is closed.
    Adapter& adapter_;
    Context& context_;
    const ry_process peer_;
    const Lane lane_;
    State state_ = State::resolving;
    bool is_ours_ = false;
    TimePoint step_began_{};
    End local_;
    End remote_;
    Terms terms_;
    unsigned reads_ = 0;

    CmId id_;
    std::unique_ptr<QueuePair> queue_pair_;
    Credits credits_;
    bool is_new_work_due_ = false;  ///< So that a peer which keeps `ready_` full cannot starve it.
    bool was_noop_due_ = false;
    bool owes_keepalive_ = false;
    TimePoint last_sent_{};
    std::uint64_t received_bytes_ = 0;

    List<Transfer> urgent_;
    List<Transfer> ordinary_;
    List<Transfer> ready_;    ///< Under way, with something to post.
    List<Transfer> waiting_;  ///< Under way, and waiting.
};

}  // namespace railyard::o2ib

// A reliable queue pair: batches work requests behind one doorbell, and retires them by few completions.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plugins/o2ib/adapter.hpp"

namespace railyard::o2ib {

class QueuePair {
public:
    /// What to do when a work request has completed.
    struct Posted {
        SendBuffer buffer{};
        Transfer* transfer = nullptr;
        std::uint32_t bytes = 0;
        bool is_noop = false;
    };

    /// With its receive buffers posted.
    QueuePair(Adapter& adapter, rdma_cm_id& id, unsigned depth);
    QueuePair(const QueuePair&) = delete;
    QueuePair& operator=(const QueuePair&) = delete;
    /// Afterwards the adapter touches no memory for it, and none of its completions is left.
    ~QueuePair();

    [[nodiscard]] std::uint32_t number() const { return verbs_->qp_num; }
    [[nodiscard]] Receives& receives() { return *receives_; }
    /// Readies it to send, along the route that the connection manager has agreed.
    void connect(rdma_cm_id& id, unsigned reads, std::optional<std::uint8_t> service_level);
    void halt();

    [[nodiscard]] unsigned room() const {
        return static_cast<unsigned>(ring_.size() - (added_ - completed_));
    }
    [[nodiscard]] unsigned sends() const { return sends_; }
    [[nodiscard]] unsigned noops() const { return noops_; }
    [[nodiscard]] bool is_idle() const { return added_ == completed_; }
    /// The room that move() and a send after it need.
    [[nodiscard]] unsigned room_for(const Transfer& transfer) const;

    // These add to the batch. post() must follow before any other queue pair is used.

    void send(SendBuffer buffer, std::size_t size, std::optional<std::uint32_t> key_to_invalidate,
              bool is_noop);
    void bind(const Mapping& mapping, std::uint32_t length, Role role);
    void invalidate(const Mapping& mapping);
    /// Writes or reads between the transfer's mapping and the peer's fragments.
    void move(const Transfer& transfer, ibv_wr_opcode opcode);
    /// A write of nothing, which the peer's adapter confirms without its process.
    void knock();
    /// The last request added is the transfer's last.
    void await(Transfer& transfer);

    void post_receives() { receives_->post(verbs_.get()); }
    void post();

    [[nodiscard]] static bool is_send(const ibv_wc& completion) {
        return (completion.wr_id & send_mark) != 0;
    }
    /// Retires requests up to that completion. Stops at each transfer that awaited one; null at the end.
    [[nodiscard]] Transfer* retire(const ibv_wc& completion);

    [[nodiscard]] std::uint64_t confirmed_bytes() const { return confirmed_bytes_; }
    /// Since when it has waited for the peer's adapter with no sign from it, if it is not idle.
    [[nodiscard]] TimePoint waiting_since() const { return waiting_since_; }
    /// The usual time from one completion, or from a post when idle, to the next.
    [[nodiscard]] Duration pace() const { return pace_; }

private:
    static constexpr std::uint64_t send_mark = std::uint64_t{1} << 63U;

    void create(unsigned receive_count);
    void modify(rdma_cm_id& id, ibv_qp_state state, unsigned reads,
                std::optional<std::uint8_t> service_level);
    ibv_send_wr& add(ibv_wr_opcode opcode);
    void add_entry(ibv_send_wr& request, const std::uint8_t* at, std::uint32_t length, std::uint32_t key);
    [[nodiscard]] Posted& last() { return ring_[(added_ - 1) % ring_.size()]; }
    void note_progress();

    struct Unreserve {
        Completions* completions;
        unsigned entries;
        void operator()(const ibv_cq* queue) const { completions->release(*queue, entries); }
    };

    Adapter& adapter_;
    std::shared_ptr<Receives> receives_;
    std::unique_ptr<ibv_cq, Unreserve> completion_queue_;
    Owned<ibv_qp, ibv_destroy_qp> verbs_;
    std::uint32_t inline_bytes_ = 0;

    std::vector<Posted> ring_;
    std::uint64_t added_ = 0;
    std::uint64_t completed_ = 0;
    unsigned batched_ = 0;
    unsigned sends_ = 0;
    unsigned noops_ = 0;

    std::uint32_t stride_ = shortest_stride;
    std::uint64_t confirmed_bytes_ = 0;
    std::uint64_t confirmed_before_ = 0;
    TimePoint waiting_since_{};
    Duration pace_{};
};

}  // namespace railyard::o2ib

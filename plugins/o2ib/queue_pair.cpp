#include "plugins/o2ib/queue_pair.hpp"

#include <algorithm>
#include <bit>

#include "plugins/o2ib/credits.hpp"

namespace railyard::o2ib {
namespace {

/// Holds every message of the protocol with one fragment, and payloads of up to 100 bytes.
constexpr std::uint32_t wanted_inline_bytes = 220;
/// Stands for 0.64 ms. The connection manager would leave it at 655 ms.
constexpr std::uint8_t not_ready_pause = 12;
/// A long transfer is cut into strides that each take about this long, and each is signalled.
constexpr Duration stride_time = 16ms;

}  // namespace

QueuePair::QueuePair(Adapter& adapter, rdma_cm_id& id, unsigned depth)
    : adapter_{adapter},
      receives_{adapter.receives(receives_for(depth))},
      completion_queue_{nullptr, {&adapter.completions, adapter.shape.send_queue + receives_for(depth)}},
      ring_(adapter.shape.send_queue) {
    completion_queue_.reset(&adapter.completions.reserve(completion_queue_.get_deleter().entries));
    create(receives_->shared_queue() != nullptr ? 0 : receives_->count());
    modify(id, IBV_QPS_INIT, adapter.shape.reads, {});
    post_receives();
}

void QueuePair::create(unsigned receive_count) {
    const NearDevice near{adapter_.device};
    // No query tells how much an adapter takes inline.
    for (const std::uint32_t inline_bytes : {wanted_inline_bytes, 64U, 0U}) {
        ibv_qp_init_attr wanted{};
        wanted.send_cq = wanted.recv_cq = completion_queue_.get();
        wanted.srq = receives_->shared_queue();
        wanted.cap = {adapter_.shape.send_queue, receive_count, adapter_.shape.scatter_entries, 1,
                      inline_bytes};
        wanted.qp_type = IBV_QPT_RC;
        verbs_.reset(ibv_create_qp(&adapter_.device.domain(), &wanted));
        inline_bytes_ = inline_bytes;
        if (verbs_) return;
    }
    fail("cannot make a queue pair");
}

QueuePair::~QueuePair() {
    const std::uint32_t own = number();
    Completions& completions = adapter_.completions;
    // Before as well as after: some providers drop its completions, and with them a shared queue's buffers.
    completions.collect_all();
    verbs_.reset();
    completions.collect_all();
    std::erase_if(completions.ready(), [&](const ibv_wc& completion) {
        if (completion.qp_num != own) return false;
        if (!is_send(completion)) receives_->consume(completion.wr_id);
        return true;
    });
    for (; completed_ < added_; ++completed_) {
        const SendBuffer& buffer = ring_[completed_ % ring_.size()].buffer;
        if (buffer.data != nullptr) adapter_.send_buffers.give_back(buffer);
    }
    if (receives_->shared_queue() == nullptr) return;
    receives_->count_departure();
    try {
        receives_->post(nullptr);
    } catch (const Failure& failure) {
        adapter_.context.log(RY_LOG_DEBUG, failure.what());
    }
}

void QueuePair::modify(rdma_cm_id& id, ibv_qp_state state, unsigned reads,
                       std::optional<std::uint8_t> service_level) {
    ibv_qp_attr wanted{};
    wanted.qp_state = state;
    int mask = 0;
    const int result = rdma_init_qp_attr(&id, &wanted, &mask);
    // The connection manager says this of a call that has ended, before it delivers the event.
    if (result != 0 && errno == EINVAL) throw Failure{{Errc::abandoned, "the peer hung up during the call"}};
    need_success(result, "cannot learn the route of a queue pair");
    wanted.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | (reads > 0 ? IBV_ACCESS_REMOTE_READ : 0);
    wanted.max_rd_atomic = wanted.max_dest_rd_atomic = static_cast<std::uint8_t>(reads);
    wanted.min_rnr_timer = not_ready_pause;
    if (service_level) wanted.ah_attr.sl = *service_level;
    need_success(ibv_modify_qp(verbs_.get(), &wanted, mask), "cannot set up a queue pair");
}

void QueuePair::connect(rdma_cm_id& id, unsigned reads, std::optional<std::uint8_t> service_level) {
    for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS})
        modify(id, state, reads, service_level);
}

void QueuePair::halt() {
    ibv_qp_attr wanted{};
    wanted.qp_state = IBV_QPS_ERR;
    ibv_modify_qp(verbs_.get(), &wanted, IBV_QP_STATE);
}

unsigned QueuePair::room_for(const Transfer& transfer) const {
    const unsigned pieces = std::min(transfer.mapping.pieces, RY_MAX_SEGMENTS);
    return longest_chain(static_cast<unsigned>(transfer.peer_fragments.size()), pieces,
                         adapter_.shape.scatter_entries, transfer.length / stride_);
}

ibv_send_wr& QueuePair::add(ibv_wr_opcode opcode) {
    if (is_idle()) waiting_since_ = adapter_.context.now;
    ibv_send_wr& request = adapter_.requests[batched_];
    request = {};
    request.wr_id = send_mark | ++added_;
    request.next = &request + 1;
    request.sg_list = &adapter_.entries[std::size_t{batched_++} * adapter_.shape.scatter_entries];
    request.opcode = opcode;
    last() = {};
    return request;
}

void QueuePair::add_entry(ibv_send_wr& request, const std::uint8_t* at, std::uint32_t length,
                          std::uint32_t key) {
    request.sg_list[request.num_sge++] = {reinterpret_cast<std::uintptr_t>(at), length, key};
    last().bytes += length;
}

void QueuePair::send(SendBuffer buffer, std::size_t size, std::optional<std::uint32_t> key_to_invalidate,
                     bool is_noop) {
    ibv_send_wr& request = add(key_to_invalidate ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND);
    request.invalidate_rkey = key_to_invalidate.value_or(0);
    if (size <= inline_bytes_) request.send_flags = IBV_SEND_INLINE;
    add_entry(request, buffer.data, static_cast<std::uint32_t>(size), buffer.key);
    last().buffer = buffer;
    last().is_noop = is_noop;
    ++(is_noop ? noops_ : sends_);
}

void QueuePair::bind(const Mapping& mapping, std::uint32_t length, Role role) {
    const unsigned access = role == Role::sink ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
    add(IBV_WR_BIND_MW).bind_mw = {
        mapping.window.get(),
        mapping.remote_key,
        {mapping.registration, reinterpret_cast<std::uintptr_t>(mapping.base), length, access}};
    ++adapter_.context.tally.binds;
}

void QueuePair::invalidate(const Mapping& mapping) {
    add(IBV_WR_LOCAL_INV).invalidate_rkey = mapping.remote_key;
}

void QueuePair::move(const Transfer& transfer, ibv_wr_opcode opcode) {
    auto fragment = transfer.peer_fragments.begin();
    std::uint32_t filled = 0;  // Of that fragment.
    std::uint32_t moved = 0;
    ibv_send_wr* request = nullptr;
    const auto add_piece = [&](const std::uint8_t* at, std::size_t left, std::uint32_t key) {
        while (left > 0) {
            for (; filled == fragment->length; ++fragment, filled = 0) request = nullptr;
            if (request == nullptr || request->num_sge == static_cast<int>(adapter_.shape.scatter_entries)) {
                request = &add(opcode);
                request->wr.rdma = {fragment->address + filled, transfer.peer_key};
            }
            const std::uint32_t length = std::min(
                {static_cast<std::uint32_t>(left), fragment->length - filled, stride_ - moved % stride_});
            add_entry(*request, at, length, key);
            at += length, left -= length, filled += length, moved += length;
            if (moved % stride_ == 0 && moved < transfer.length)
                std::exchange(request, nullptr)->send_flags = IBV_SEND_SIGNALED;
        }
    };
    const Mapping& mapping = transfer.mapping;
    if (mapping.base != nullptr) return add_piece(mapping.base, transfer.length, mapping.registration->lkey);
    wire::for_each_piece(transfer.buffer(),
                         [&](const std::uint8_t* at, std::size_t length, const ry_segment& segment) {
                             add_piece(at, length, adapter_.memory.registration_of(*segment.region).lkey);
                         });
}

void QueuePair::knock() { add(IBV_WR_RDMA_WRITE); }

void QueuePair::await(Transfer& transfer) {
    last().transfer = &transfer;
    adapter_.requests[batched_ - 1].send_flags |= IBV_SEND_SIGNALED;
}

void QueuePair::post() {
    if (batched_ == 0) return;
    Tally& tally = adapter_.context.tally;
    ++tally.doorbells;
    tally.work_requests += batched_;
    ibv_send_wr& final = adapter_.requests[std::exchange(batched_, 0) - 1];
    final.next = nullptr;
    final.send_flags |= IBV_SEND_SIGNALED;
    ibv_send_wr* refused = nullptr;
    need_success(ibv_post_send(verbs_.get(), adapter_.requests.data(), &refused),
                 "cannot post work requests");
}

Transfer* QueuePair::retire(const ibv_wc& completion) {
    while (completed_ < (completion.wr_id & ~send_mark)) {
        const Posted& posted = ring_[completed_++ % ring_.size()];
        confirmed_bytes_ += posted.bytes;
        if (posted.buffer.data != nullptr) {
            adapter_.send_buffers.give_back(posted.buffer);
            --(posted.is_noop ? noops_ : sends_);
        }
        if (posted.transfer != nullptr) return posted.transfer;
    }
    note_progress();
    return nullptr;
}

void QueuePair::note_progress() {
    const TimePoint now = adapter_.context.now;
    if (now == waiting_since_) return;  // One poll's completions are one sample.
    const Duration taken = now - std::exchange(waiting_since_, now);
    const std::uint64_t bytes = confirmed_bytes_ - std::exchange(confirmed_before_, confirmed_bytes_);
    pace_ += (taken - pace_) / 8;
    if (bytes < stride_) return;
    if (taken < stride_time / 2) stride_ = std::min(2 * stride_, RY_MTU_BYTES);
    if (taken > 2 * stride_time) stride_ = std::max(stride_ / 2, shortest_stride);
}

}  // namespace railyard::o2ib

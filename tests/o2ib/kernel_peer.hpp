// Plays a kernel node on interface b0, one message at a time, on real verbs.
#pragma once

#include <rdma/rdma_cma.h>

#include <deque>
#include <optional>

#include "plugins/o2ib/codec.hpp"
#include "tests/o2ib/driver.hpp"

namespace railyard::test {

/// One connection. Whatever waits runs the driver meanwhile, and throws if it waits in vain.
class KernelPeer {
public:
    explicit KernelPeer(Driver& driver, std::uint64_t incarnation = 1'700'000'000'000'000);
    KernelPeer(const KernelPeer&) = delete;
    KernelPeer& operator=(const KernelPeer&) = delete;
    ~KernelPeer();

    void listen();
    [[nodiscard]] o2ib::Message next_call();
    void reject(o2ib::Reason reason, const o2ib::Terms& terms = {8, 257});
    void accept(const o2ib::Terms& terms = {8, 257});
    /// Returns the reject, or else fills in `agreed`.
    std::optional<o2ib::Reject> dial(const o2ib::Terms& terms = {8, 257}, const o2ib::End& to = {our_nid});
    /// The driver does not run meanwhile.
    void dial_and_hang_up();
    void await_disconnect() { std::ignore = next_event(RDMA_CM_EVENT_DISCONNECTED); }

    void send(o2ib::Message message);
    /// Its fragments last until the next.
    [[nodiscard]] o2ib::Message receive();
    /// Starts a write to the first fragment of `descriptor`.
    void start_write(const o2ib::Message& descriptor, const Octets& bytes);
    /// The end of that write.
    [[nodiscard]] ibv_wc_status completion();

    /// What the driver may write to, under key().
    [[nodiscard]] std::uint8_t* sink() { return memory_.data() + sink_offset; }
    [[nodiscard]] std::uint32_t key() const { return registration_->rkey; }

    const o2ib::End self;
    o2ib::Terms agreed;
    std::uint16_t caller_port = 0;

private:
    static constexpr std::size_t receive_count = 32;
    static constexpr std::size_t send_offset = receive_count * o2ib::message_bytes;
    static constexpr std::size_t sink_offset = send_offset + RY_MTU_BYTES;

    struct Event {
        rdma_cm_event_type type;
        rdma_cm_id* id;
        Octets data;
    };

    Event next_event(std::optional<rdma_cm_event_type> expected = {});
    o2ib::Message decoded(std::span<const std::uint8_t> bytes);
    void call(std::uint16_t port, const o2ib::Terms& terms, const o2ib::End& to);
    void greet(o2ib::Type type, const o2ib::Terms& terms, int (*verb)(rdma_cm_id*, rdma_conn_param*));
    void post_receive(std::uint64_t index);
    void post(ibv_send_wr request, std::size_t size);
    ibv_wc next_completion(ibv_cq* queue);
    void hang_up();

    Driver& driver_;
    bool runs_driver_ = true;
    o2ib::End remote_;
    rdma_event_channel* events_;
    rdma_cm_id* listener_ = nullptr;
    rdma_cm_id* id_ = nullptr;
    Octets memory_;
    ibv_mr* registration_ = nullptr;
    o2ib::FragmentRoom fragments_{};
};

}  // namespace railyard::test

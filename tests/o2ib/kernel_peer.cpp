#include "tests/o2ib/kernel_peer.hpp"

#include <fcntl.h>
#include <poll.h>

#include <cstring>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace railyard::test {
namespace {

using namespace o2ib;

void must(int result) {
    if (result != 0) throw std::system_error{result > 0 ? result : errno, std::generic_category()};
}

struct SocketAddress : sockaddr_in {
    SocketAddress(std::uint64_t nid, std::uint16_t port)
        : sockaddr_in{AF_INET, htons(port), {htonl(static_cast<std::uint32_t>(nid))}, {}} {}
    sockaddr* get() { return reinterpret_cast<sockaddr*>(this); }
};

}  // namespace

KernelPeer::KernelPeer(Driver& driver, std::uint64_t incarnation)
    : self{kernel_nid, Stamp{incarnation}},
      driver_{driver},
      events_{rdma_create_event_channel()},
      memory_(sink_offset + 2 * RY_MTU_BYTES) {
    must(::fcntl(events_->fd, F_SETFL, O_NONBLOCK));
}

KernelPeer::~KernelPeer() {
    hang_up();
    if (listener_ != nullptr) rdma_destroy_id(listener_);
    rdma_destroy_event_channel(events_);
}

void KernelPeer::hang_up() {
    if (id_ == nullptr) return;
    if (id_->qp != nullptr) rdma_destroy_qp(id_);
    if (registration_ != nullptr) ibv_dereg_mr(std::exchange(registration_, nullptr));
    rdma_destroy_id(std::exchange(id_, nullptr));
}

KernelPeer::Event KernelPeer::next_event(std::optional<rdma_cm_event_type> expected) {
    rdma_cm_event* original = nullptr;
    if (pollfd events{events_->fd, POLLIN, 0}; !runs_driver_) ::poll(&events, 1, 30'000);
    driver_.until([&] { return rdma_get_cm_event(events_, &original) == 0; });
    const auto* data = static_cast<const std::uint8_t*>(original->param.conn.private_data);
    Event event{original->event, original->id, {data, data + original->param.conn.private_data_len}};
    rdma_ack_cm_event(original);
    if (expected && event.type != expected) throw std::runtime_error{rdma_event_str(event.type)};
    return event;
}

Message KernelPeer::decoded(std::span<const std::uint8_t> bytes) {
    Message message;
    if (const char* fault = decode(bytes, message, fragments_)) throw std::runtime_error{fault};
    return message;
}

void KernelPeer::listen() {
    must(rdma_create_id(events_, &listener_, nullptr, RDMA_PS_TCP));
    must(rdma_bind_addr(listener_, SocketAddress{kernel_nid, 987}.get()));
    must(rdma_listen(listener_, 8));
}

Message KernelPeer::next_call() {
    const Event event = next_event(RDMA_CM_EVENT_CONNECT_REQUEST);
    id_ = event.id;
    caller_port = ntohs(rdma_get_dst_port(id_));
    const Message request = decoded(event.data);
    remote_ = request.from;
    return request;
}

void KernelPeer::reject(Reason reason, const Terms& terms) {
    const auto bytes = encode(Reject{reason, self.stamp, terms});
    must(rdma_reject(id_, bytes.data(), bytes.size()));
    hang_up();
}

void KernelPeer::greet(Type type, const Terms& terms, int (*verb)(rdma_cm_id*, rdma_conn_param*)) {
    ibv_qp_init_attr wanted{};
    wanted.cap = {4, receive_count, 1, 1, 0};
    wanted.qp_type = IBV_QPT_RC;
    wanted.sq_sig_all = 1;
    must(rdma_create_qp(id_, nullptr, &wanted));
    registration_ =
        ibv_reg_mr(id_->pd, memory_.data(), memory_.size(), IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    for (std::uint64_t index = 0; index < receive_count; ++index) post_receive(index);
    std::array<std::uint8_t, greeting_bytes> greeting{};
    encode({type, 0, self, remote_, terms}, greeting.data());
    rdma_conn_param offer{greeting.data(), greeting.size(), 0, 0, 1, 0, 6, 0, 0};
    must(verb(id_, &offer));
}

void KernelPeer::accept(const Terms& terms) {
    greet(Type::accept, terms, rdma_accept);
    next_event(RDMA_CM_EVENT_ESTABLISHED);
}

void KernelPeer::call(std::uint16_t port, const Terms& terms, const End& to) {
    must(rdma_create_id(events_, &id_, nullptr, RDMA_PS_TCP));
    must(
        rdma_resolve_addr(id_, SocketAddress{kernel_nid, 0}.get(), SocketAddress{our_nid, port}.get(), 5000));
    next_event(RDMA_CM_EVENT_ADDR_RESOLVED);
    must(rdma_resolve_route(id_, 5000));
    next_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
    remote_ = to;
    greet(Type::connect, terms, rdma_connect);
}

void KernelPeer::dial_and_hang_up() {
    runs_driver_ = false;
    call(987, {8, 257}, {our_nid});
    hang_up();
    // The refusal of a later call shows that the driver's host has seen the first one end.
    call(986, {8, 257}, {our_nid});
    next_event(RDMA_CM_EVENT_REJECTED);
    hang_up();
    runs_driver_ = true;
}

std::optional<Reject> KernelPeer::dial(const Terms& terms, const End& to) {
    call(987, terms, to);
    const Event event = next_event();
    if (event.type == RDMA_CM_EVENT_REJECTED) {
        hang_up();
        return decode_reject(event.data).value_or(Reject{Reason{}});
    }
    const Message reply = decoded(event.data);
    remote_ = reply.from;
    agreed = reply.terms;
    return std::nullopt;
}

void KernelPeer::post_receive(std::uint64_t index) {
    ibv_sge entry{reinterpret_cast<std::uintptr_t>(&memory_[index * message_bytes]), message_bytes,
                  registration_->lkey};
    ibv_recv_wr request{index, nullptr, &entry, 1};
    ibv_recv_wr* refused = nullptr;
    must(ibv_post_recv(id_->qp, &request, &refused));
}

void KernelPeer::post(ibv_send_wr request, std::size_t size) {
    ibv_sge entry{reinterpret_cast<std::uintptr_t>(&memory_[send_offset]), static_cast<std::uint32_t>(size),
                  registration_->lkey};
    request.sg_list = &entry;
    request.num_sge = 1;
    ibv_send_wr* refused = nullptr;
    must(ibv_post_send(id_->qp, &request, &refused));
}

ibv_wc KernelPeer::next_completion(ibv_cq* queue) {
    ibv_wc completion{};
    driver_.until([&] { return ibv_poll_cq(queue, 1, &completion) == 1; });
    return completion;
}

ibv_wc_status KernelPeer::completion() { return next_completion(id_->send_cq).status; }

void KernelPeer::send(Message message) {
    message.from = self;
    message.to = remote_;
    ibv_send_wr request{};
    request.opcode = IBV_WR_SEND;
    post(request, encode(message, &memory_[send_offset]));
    std::ignore = completion();
}

Message KernelPeer::receive() {
    const ibv_wc completion = next_completion(id_->recv_cq);
    if (completion.status != IBV_WC_SUCCESS || completion.wc_flags != (completion.wc_flags & IBV_WC_GRH))
        throw std::runtime_error{"a receive failed, or was of a kind that kernels do not know"};
    const Message message = decoded({&memory_[completion.wr_id * message_bytes], completion.byte_len});
    if (message.from != remote_ || message.to != self)
        throw std::runtime_error{"a message for somebody else"};
    post_receive(completion.wr_id);
    return message;
}

void KernelPeer::start_write(const Message& descriptor, const Octets& bytes) {
    std::memcpy(&memory_[send_offset], bytes.data(), bytes.size());
    ibv_send_wr request{};
    request.opcode = IBV_WR_RDMA_WRITE;
    request.wr.rdma = {descriptor.fragments[0].address, descriptor.key};
    post(request, bytes.size());
}

}  // namespace railyard::test

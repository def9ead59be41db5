// What a connection does about completions. Functions that return text return what the peer did wrong.
#include <algorithm>
#include <numeric>

#include "plugins/o2ib/connection.hpp"
#include "plugins/o2ib/link.hpp"

namespace railyard::o2ib {
namespace {

/// Returns how many bytes the descriptor covers.
std::uint64_t keep_descriptor(Transfer& transfer, const Message& message, std::uint64_t cookie) {
    transfer.peer_cookie = cookie;
    transfer.peer_key = message.key;
    transfer.peer_fragments.assign(message.fragments.begin(), message.fragments.end());
    return std::accumulate(message.fragments.begin(), message.fragments.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const Fragment& fragment) { return sum + fragment.length; });
}

bool has_invalidated(const ibv_wc& completion, std::uint32_t key) {
    // Soft-RoCE passes on the kernel's flag, whose bit means a checksum here, and never occurs on RC.
    constexpr unsigned flags = IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK;
    return (completion.wc_flags & flags) != 0 && completion.invalidated_rkey == key;
}

}  // namespace

void Connection::complete(const ibv_wc& completion) {
    const bool is_send = QueuePair::is_send(completion);
    if (completion.status != IBV_WC_SUCCESS || state_ == State::closed) [[unlikely]] {
        if (!is_send) queue_pair_->receives().consume(completion.wr_id);
        if (completion.status == IBV_WC_MW_BIND_ERR && adapter_.memory.doubt_windows())
            context_.log(RY_LOG_WARNING, "memory windows do not work here: registering for each transfer");
        return close(fault_of(completion.status));
    }
    if (is_send) {
        while (Transfer* transfer = queue_pair_->retire(completion)) finish_posted(*transfer);
    } else if (const char* fault = receive(completion)) {
        const std::string cause = fmt::format("the peer sent {}", fault);
        if (state_ != State::closed) context_.log(RY_LOG_WARNING, fmt::format("{}: {}", link_.name(), cause));
        close({RY_SIDE_REMOTE, cause});
    }
    wake();
}

void Connection::finish_posted(Transfer& transfer) {
    if (transfer.mapping.window) {
        adapter_.memory.recycle_window(transfer.mapping);
        return finish_exposed(transfer);
    }
    if (transfer.type != Type::put_offer) {
        adapter_.memory.release(transfer.mapping);
        return context_.finish(transfer, RY_DONE);
    }
    adapter_.memory.release(transfer.mapping, transfer.buffer());
    context_.let_go(transfer, RY_DONE);
    transfer.deadline = context_.now + context_.settings.timeout;
    move_to(ready_, transfer, Step::report);
}

const char* Connection::receive(const ibv_wc& completion) {
    const std::uint8_t* bytes = queue_pair_->receives().consume(completion.wr_id);
    if (state_ == State::accepting) [[unlikely]] {
        // It has overtaken the caller's last word, and proves as much.
        rdma_notify(id_.get(), IBV_EVENT_COMM_EST);
        establish();
    }
    Message message;
    if (const char* fault = decode({bytes, completion.byte_len}, message, adapter_.fragments)) return fault;
    if (message.from != remote_ || message.to != local_) return "a message of another connection";
    if (message.fragments.size() > terms_.fragments) return "more fragments than were agreed";
    if (!credits_.regain(message.credits)) return "more credits than it had";
    received_bytes_ += completion.byte_len;
    switch (message.type) {
        case Type::noop: return nullptr;
        case Type::put_offer:
            if (reads_ == 0) return "an offer to read, which was not agreed";
            [[fallthrough]];
        case Type::immediate:
        case Type::put_request:
        case Type::get_request: return take_request(message, bytes + payload_offset);
        case Type::put_ack:
        case Type::put_nak: return take_put_answer(message);
        case Type::put_done:
        case Type::get_done: return take_done(message, completion);
        default: return "a greeting on an open connection";
    }
}

const char* Connection::take_request(const Message& message, const std::uint8_t* payload) {
    if (!credits_.charge()) return "a request without a credit";
    // Its credit goes back before a request is served, so credits alone do not bound what waits. A sound peer
    // has at most `depth` unanswered, and our own transfers add a few times that.
    if (message.type != Type::immediate && ready_.size() > 8U * terms_.depth)
        return "more requests than it may have unanswered";
    Transfer& transfer = context_.transfers.make();
    transfer.connection = this;
    transfer.deadline = TimePoint::max();
    transfer.type = message.type;
    transfer.length = message.header.payload_length;
    transfer.payload = message.type == Type::immediate ? payload : nullptr;
    move_to(waiting_, transfer, Step::recv);
    const std::uint64_t covered = keep_descriptor(transfer, message, message.cookie);
    if (message.type == Type::put_offer && covered != transfer.length) return "an offer of the wrong length";
    const bool is_fetch = message.type == Type::get_request;
    if (is_fetch)
        transfer.length = static_cast<std::uint32_t>(std::min<std::uint64_t>(covered, RY_MTU_BYTES));

    const std::uint64_t token = transfer.id;
    const ry_arrival arrival{
        sizeof arrival, is_fetch ? unsigned{RY_ARRIVAL_FETCH} : 0U, peer_, message.header, transfer.payload,
        token};
    const ry_verdict verdict = context_.host.parse(&context_.host, &arrival);
    if (verdict == RY_FATAL) return "a header that is not for this node";
    if (transfer.id != token || transfer.step != Step::recv) return nullptr;
    if (verdict == RY_CONSUMED) {
        answer(transfer, nullptr);
        return nullptr;
    }
    // Only the credit is held back. The buffer may be a shared queue's.
    credits_.park();
    transfer.is_parked = true;
    if (transfer.payload != nullptr) {
        transfer.parked_payload.assign(payload, payload + transfer.length);
        transfer.payload = transfer.parked_payload.data();
    }
    return nullptr;
}

void Connection::answer(Transfer& transfer, ry_msg* msg) {
    wake();
    if (transfer.is_parked) credits_.unpark();
    if (msg != nullptr) Context::attach(transfer, *msg);
    transfer.length = msg != nullptr ? std::min(transfer.length, msg->buffer.length) : 0;
    // A PUT that goes ahead keeps its credit, for the buffer that its DONE will fill.
    if (transfer.type != Type::put_request || transfer.length == 0) credits_.release();
    if (transfer.type == Type::immediate) {
        if (transfer.length > 0) wire::scatter(transfer.buffer(), transfer.payload);
        return context_.finish(transfer, RY_DONE);
    }
    transfer.deadline = context_.now + context_.settings.timeout;
    if (transfer.length == 0) {
        transfer.status = transfer.type == Type::get_request && msg == nullptr ? -ENODATA : 0;
        context_.let_go(transfer, RY_DONE);
        return move_to(ready_, transfer, Step::report);
    }
    if (transfer.type == Type::put_request) return move_to(ready_, transfer, Step::acknowledge);
    move_to(ready_, transfer, transfer.type == Type::get_request ? Step::write : Step::read);
}

Transfer* Connection::awaiting(std::uint64_t cookie, Step step) const {
    Transfer* transfer = context_.transfers.find(cookie);
    return transfer != nullptr && transfer->connection == this && transfer->step == step ? transfer : nullptr;
}

const char* Connection::take_put_answer(const Message& message) {
    Transfer* transfer = awaiting(message.cookie, Step::put_answer);
    if (transfer == nullptr) return "an answer to no PUT of ours";
    credits_.answered();
    if (message.type == Type::put_nak) {
        // A Railyard node reports the outcome itself.
        const bool has_failed = message.status < 0 && !link_.has_flag(RY_LINK_EXTENDED);
        context_.finish(*transfer, has_failed ? RY_MAY_HAVE_ARRIVED : RY_DONE);
        return nullptr;
    }
    const std::uint64_t covered = keep_descriptor(*transfer, message, message.sink_cookie);
    if (covered > transfer->length) return "a descriptor that is longer than the payload";
    transfer->length = static_cast<std::uint32_t>(covered);
    transfer->status = transfer->msg == nullptr ? -ECANCELED : 0;
    move_to(ready_, *transfer, transfer->msg == nullptr || covered == 0 ? Step::report : Step::write);
    return nullptr;
}

const char* Connection::take_done(const Message& message, const ibv_wc& completion) {
    Transfer* transfer = awaiting(message.cookie, Step::done);
    if (transfer == nullptr || transfer->is_ours != (message.type == Type::get_done))
        return "the end of no transfer of ours";
    if (message.status > static_cast<std::int32_t>(transfer->length)) return "a count beyond the buffer";
    if (transfer->is_ours) {
        credits_.answered();
    } else {
        credits_.release();
    }
    transfer->status = message.status;
    received_bytes_ += static_cast<std::uint32_t>(std::max(message.status, 0));

    Mapping& mapping = transfer->mapping;
    if (mapping.window && !has_invalidated(completion, mapping.remote_key)) {
        move_to(ready_, *transfer, Step::revoke);
        return nullptr;
    }
    if (mapping.window) adapter_.memory.recycle_window(mapping);
    finish_exposed(*transfer);
    return nullptr;
}

/// The peer is done with the buffer, and no window is open on it.
void Connection::finish_exposed(Transfer& transfer) {
    const auto count = static_cast<std::uint32_t>(std::max(transfer.status, 0));
    ry_buffer arrived = transfer.buffer();
    arrived.length = transfer.type == Type::put_offer ? 0 : count;
    adapter_.memory.release(transfer.mapping, arrived);
    if (transfer.type == Type::get_request && transfer.status >= 0)
        return context_.finish(transfer, RY_FETCHED, count);
    context_.finish(transfer, transfer.is_ours || count == transfer.length ? RY_DONE : RY_MAY_HAVE_ARRIVED);
}

}  // namespace railyard::o2ib

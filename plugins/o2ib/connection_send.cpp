// What a connection posts.
#include "plugins/o2ib/connection.hpp"

#include <tuple>
#include "plugins/o2ib/link.hpp"

namespace railyard::o2ib {
namespace {

/// A bind and a send.
constexpr unsigned room_for_a_message = 2;

}  // namespace

void Connection::enqueue(Transfer& transfer) {
    transfer.connection = this;
    transfer.deadline = context_.now + context_.settings.timeout;
    transfer.type = request_type(*transfer.msg);
    move_to(transfer.is_priority() ? urgent_ : ordinary_, transfer, Step::unsent);
    wake();
}

Type Connection::request_type(const ry_msg& msg) const {
    if (msg.header.type == RY_GET) {
        // A router cannot write what it has yet to fetch.
        const bool is_direct = !link_.has_flag(RY_LINK_GATEWAY);
        return is_direct && msg.buffer.length > RY_INLINE_BYTES ? Type::get_request : Type::immediate;
    }
    if (msg.header.payload_length <= RY_INLINE_BYTES) return Type::immediate;
    const bool may_be_read =
        reads_ > 0 && link_.has_flag(RY_LINK_EXTENDED) && Memory::is_contiguous(msg.buffer);
    return may_be_read ? Type::put_offer : Type::put_request;
}

void Connection::flush() {
    unlink();
    if (!is_established()) return;
    // Buffers first: what leaves next tells the peer that they are there.
    attempt([&] {
        queue_pair_->post_receives();
        fill_batch();
    });
    attempt([&] { queue_pair_->post(); });
}

void Connection::fill_batch() {
    const auto drain = [&](List<Transfer>& list, bool (Connection::*post)(Transfer&)) {
        while (!list.empty()) {
            adapter_.send_buffers.provide();
            if (!(this->*post)(list.front())) return false;
        }
        return true;
    };
    drain(urgent_, &Connection::start);
    if (is_new_work_due_ && !ordinary_.empty() && has_room(false)) {
        is_new_work_due_ = false;
        adapter_.send_buffers.provide();
        std::ignore = start(ordinary_.front());
    }
    // Beyond that one turn, new work must not use up the room that a long chain is waiting for.
    const Transfer* const first = ready_.empty() ? nullptr : &ready_.front();
    if (drain(ready_, &Connection::resume)) {
        drain(ordinary_, &Connection::start);
    } else if (&ready_.front() != first) {
        is_new_work_due_ = true;
    }
    send_noop_if_due();
}

bool Connection::has_room(bool is_priority) const {
    return queue_pair_->room() >= room_for_a_message &&
           queue_pair_->sends() < context_.settings.concurrent_sends + (is_priority ? 1 : 0);
}

bool Connection::start(Transfer& transfer) {
    const ry_msg& msg = *transfer.msg;
    const bool wants_answer = transfer.type != Type::immediate;
    if (!has_room(transfer.is_priority()) || !credits_.can_spend(transfer.is_priority(), wants_answer))
        return false;

    const bool is_get = transfer.type == Type::get_request;
    transfer.length = is_get ? msg.buffer.length : msg.header.payload_length;
    Message message{.type = transfer.type, .header = msg.header, .cookie = transfer.id};
    Fragment fragment;
    const bool exposes = is_get || transfer.type == Type::put_offer;
    if (exposes && !offer(transfer, is_get ? Role::sink : Role::source, message, fragment)) {
        context_.report(peer_, {RY_SIDE_LOCAL, "a buffer cannot be registered"});
        context_.finish(transfer, RY_NEVER_LEFT);
        return true;
    }
    credits_.spend(wants_answer);
    ++context_.tally.messages;
    send(message, wants_answer ? ry_buffer{} : transfer.buffer());
    if (wants_answer) {
        move_to(waiting_, transfer, exposes ? Step::done : Step::put_answer);
    } else {
        context_.finish(transfer, RY_DONE);  // It is copied, so there is never anything to fence.
    }
    return true;
}

/// Opens the transfer's buffer to the peer, and describes it in `message`.
bool Connection::offer(Transfer& transfer, Role role, Message& message, Fragment& fragment) {
    Mapping& mapping = transfer.mapping;
    try {
        adapter_.memory.expose(mapping, transfer.buffer(), role);
    } catch (const Failure& failure) {
        context_.log(RY_LOG_ERROR, failure.what());
        adapter_.memory.release(mapping);
        return false;
    }
    if (mapping.window) queue_pair_->bind(mapping, transfer.length, role);
    fragment = {reinterpret_cast<std::uintptr_t>(mapping.base), transfer.length};
    message.key = mapping.remote_key;
    message.fragments = {&fragment, 1};
    const bool peer_revokes = mapping.window && link_.has_flag(RY_LINK_EXTENDED);
    (message.type == Type::put_ack ? message.sink_cookie : message.cookie) =
        transfer.id | (peer_revokes ? revoke_by_send : 0);
    return true;
}

bool Connection::resume(Transfer& transfer) {
    if (!has_room(false)) return false;
    switch (transfer.step) {
        case Step::acknowledge: acknowledge(transfer); return true;
        case Step::write:
        case Step::read: return move_data(transfer);
        case Step::revoke:
            queue_pair_->invalidate(transfer.mapping);
            queue_pair_->await(transfer);
            move_to(waiting_, transfer, Step::adapter);
            return true;
        default:
            send_report(transfer);
            context_.finish(transfer, transfer.status < 0 ? RY_MAY_HAVE_ARRIVED : RY_DONE);
            return true;
    }
}

void Connection::acknowledge(Transfer& transfer) {
    Message message{.type = Type::put_ack, .cookie = transfer.peer_cookie};
    Fragment fragment;
    if (offer(transfer, Role::sink, message, fragment)) {
        send(message);
        move_to(waiting_, transfer, Step::done);
    } else {
        credits_.release();
        transfer.status = -ENOMEM;
        transfer.step = Step::report;
    }
}

bool Connection::move_data(Transfer& transfer) {
    const bool is_read = transfer.step == Step::read;
    Mapping& mapping = transfer.mapping;
    try {
        // It may have been mapped before, and then found no room.
        if (mapping.base == nullptr)
            adapter_.memory.map(mapping, transfer.buffer(), is_read ? Role::sink : Role::source);
    } catch (const Failure& failure) {
        context_.log(RY_LOG_ERROR, failure.what());
        adapter_.memory.release(mapping);
        transfer.status = -ENOMEM;
        transfer.step = Step::report;
        return true;
    }
    if (queue_pair_->room() < queue_pair_->room_for(transfer)) return false;

    transfer.status = static_cast<std::int32_t>(transfer.length);
    queue_pair_->move(transfer, is_read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE);
    // A send follows the writes before it, but may pass a read.
    if (is_read) {
        ++context_.tally.reads;
    } else {
        send_report(transfer);
    }
    queue_pair_->await(transfer);
    move_to(waiting_, transfer, Step::adapter);
    return true;
}

void Connection::send_report(const Transfer& transfer) {
    Type type = Type::get_done;
    if (transfer.type == Type::put_request) type = transfer.is_ours ? Type::put_done : Type::put_nak;
    Message message{.type = type, .cookie = transfer.peer_cookie, .status = transfer.status};
    const bool revokes = is_railyard(remote_.stamp) && (transfer.peer_cookie & revoke_by_send) != 0;
    send(message, {}, revokes ? std::optional{transfer.peer_key} : std::nullopt);
}

void Connection::send_noop_if_due() {
    const bool is_due = credits_.is_due() || owes_keepalive_;
    // Wait for one turn of the loop: the engine mostly answers what came, and that carries the credits.
    if (!std::exchange(was_noop_due_, is_due)) {
        if (is_due) wake();
        return;
    }
    if (!is_due || queue_pair_->noops() == most_noops || queue_pair_->room() == 0) return;
    adapter_.send_buffers.provide();
    ++context_.tally.noops;
    Message noop;
    send(noop);
}

void Connection::send(Message& message, const ry_buffer& payload,
                      std::optional<std::uint32_t> key_to_invalidate) {
    message.credits = credits_.repay();
    message.from = local_;
    message.to = remote_;
    const SendBuffer buffer = adapter_.send_buffers.take();
    const std::size_t size = encode(message, buffer.data);
    wire::gather(payload, buffer.data + payload_offset);
    queue_pair_->send(buffer, size, key_to_invalidate, message.type == Type::noop);
    last_sent_ = context_.now;
    owes_keepalive_ = was_noop_due_ = false;
}

}  // namespace railyard::o2ib

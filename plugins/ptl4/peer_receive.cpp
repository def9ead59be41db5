// Messages from a peer: whether they belong to the session, and the engine's answers to them.
#include "plugins/ptl4/peer.hpp"
#include "wire/buffer.hpp"
#include "wire/nid.hpp"

namespace railyard::ptl4 {
namespace {

/// Priority messages take no credit. The engine has no more than this under way on a path.
constexpr std::uint32_t most_unanswered_urgent = 64;

}  // namespace

void Peer::receive(const Message& message) {
    wake();
    ++context_.tally.of(message.type).received;
    if (message.is_refusal()) return take_refusal(message);
    if (!accept(message)) return;
    last_sign_ = context_.now;
    if (!credits_.take_grant(message.grant)) {
        return drop(Fault{RY_SIDE_REMOTE, "the peer gave back credits that it never had"}, Farewell::yes);
    }
    if (message.type == Type::nak) take_nak(message);
    if (message.has_lnet_header()) deliver(message);
}

// ---- Sessions ----

/// Any message for the session that we have just proposed will do as the answer, since it may overtake that.
bool Peer::accept(const Message& message) {
    constexpr wire::ProcessEqual same;
    const auto refused = [&](Reason reason) {
        refuse(message, reason);
        return false;
    };
    if (!same(message.destination, context_.self) || !same(message.source, process_)) {
        return refused(Reason::wrong_address);
    }
    if (message.type != Type::hello || message.is_answer) {
        if (state_ == State::idle || message.destination_session != own_session_)
            return refused(Reason::stale);
        if (state_ == State::greeting) become_ready(message);
        return message.source_session == their_session_ || refused(Reason::stale);
    }
    if (state_ == State::ready && message.source_session != their_session_) {
        drop(Fault{RY_SIDE_REMOTE, "the peer began a new session"}, Farewell::no);
    }
    if (state_ == State::idle && context_.is_dial_only) return refused(Reason::dial_only);
    if (state_ == State::idle) begin_session();
    if (state_ == State::greeting) become_ready(message);
    owes_hello_ = true;
    return true;
}

/// Only the latest is owed, which limits their rate. A NAK gets none, or two could chase each other.
void Peer::refuse(const Message& message, Reason reason) {
    ++context_.tally.stale;
    if (message.type != Type::nak)
        owed_refusal_ = {reason, message.destination_session, message.source_session};
}

void Peer::take_refusal(const Message& nak) {
    if (nak.destination_session != own_session_ || nak.source_session != their_session_) return;
    const char* cause = "the peer has dropped the session";
    if (nak.reason == Reason::wrong_address)
        cause = "the peer has another NID or net, or another `portals_pid`";
    if (nak.reason == Reason::dial_only) cause = "the peer only dials";
    drop(Fault{RY_SIDE_REMOTE, cause}, Farewell::no);
}

// ---- LNet messages ----

void Peer::deliver(const Message& message) {
    if ((message.takes_credit && !credits_.admit()) ||
        arrival_count_ >= credits_.depth() + most_unanswered_urgent) {
        return drop(Fault{RY_SIDE_REMOTE, "the peer sent more than its credits allow"}, Farewell::yes);
    }
    Arrival* arrival = commons_.arrivals.add();
    if (arrival == nullptr)
        return drop(Fault{RY_SIDE_LOCAL, "too many messages await a buffer"}, Farewell::yes);
    arrival->peer = this;
    arrival->work = nullptr;
    arrival->type = message.type;
    arrival->reason = Reason::unwanted;
    arrival->takes_credit = message.takes_credit;
    arrival->length = message.type == Type::immediate ? message.lnet.payload_length : message.bulk_length;
    arrival->cookie = message.cookie;
    arrival->payload = message.payload;
    arrivals_.push_back(*arrival);
    ++arrival_count_;
    if (message.type == Type::immediate) moved_bytes_ += arrival->length;

    const SlotKey token = arrival->key;
    const ry_arrival told{sizeof told,     message.type == Type::get ? std::uint32_t{RY_ARRIVAL_FETCH} : 0,
                          process_,        message.lnet,
                          message.payload, token};
    const ry_verdict verdict = context_.host.parse(&context_.host, &told);
    if (verdict == RY_FATAL)
        return drop(Fault{RY_SIDE_REMOTE, "the peer broke LNet's protocol"}, Farewell::yes);
    if (verdict == RY_CONSUMED) return answer(*arrival, nullptr);
    if (message.type == Type::immediate && arrival->key == token) {
        // The receive buffer is everybody's, and cannot wait for this recv.
        arrival->copy.assign(message.payload, message.payload + arrival->length);
        arrival->payload = arrival->copy.data();
    }
}

void Peer::answer(Arrival& arrival, ry_msg* msg) {
    wake();
    if (msg != nullptr) {
        Work& work = Work::take(*msg);
        arrival.length = std::min(arrival.length, msg->buffer.length);
        if (arrival.type == Type::immediate || arrival.length == 0) {
            wire::scatter({msg->buffer.segments, msg->buffer.offset, arrival.length}, arrival.payload);
            arrival.reason = Reason::empty;
            finish(work, RY_DONE);
        } else {
            work.peer = this;
            work.place = Work::Place::arrival;
            work.holder = arrival.key;
            arrival.work = &work;
        }
    }
    if (arrival.type == Type::immediate) return retire(arrival);
    answers_.push_back(arrival);
}

void Peer::start_answers() {
    while (!answers_.empty()) {
        Arrival& arrival = answers_.front();
        if (arrival.work != nullptr ? !can_take_transfer(false) : !can_post(true)) return;
        if (arrival.work != nullptr) {
            const Call::Kind kind = arrival.type == Type::put ? Call::Kind::pull : Call::Kind::push;
            start_transfer(*arrival.work, kind, arrival.length, arrival.cookie);
        } else {
            post({.type = Type::nak, .reason = arrival.reason, .cookie = arrival.cookie});
        }
        retire(arrival);
    }
}

void Peer::retire(Arrival& arrival) {
    if (arrival.takes_credit) credits_.release();
    platform::leave(arrival);
    platform::leave<OfPeer>(arrival);
    --arrival_count_;
    commons_.arrivals.remove(arrival);
}

}  // namespace railyard::ptl4

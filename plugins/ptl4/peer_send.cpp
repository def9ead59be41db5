// Messages to a peer: what may start, in which order, and what the library says of each.
#include "plugins/ptl4/peer.hpp"

namespace railyard::ptl4 {
namespace {

constexpr Duration first_hello_wait = 250ms;
constexpr Duration longest_hello_wait = 4s;
constexpr Duration first_flow_wait = 500us;
constexpr Duration longest_flow_wait = 64ms;

Type type_of(const ry_msg& msg, std::uint32_t link_flags) {
    if (msg.header.type != RY_GET)
        return msg.header.payload_length > largest_immediate ? Type::put : Type::immediate;
    const bool is_fetch = (link_flags & RY_LINK_GATEWAY) == 0 && msg.buffer.length > largest_immediate;
    return is_fetch ? Type::get : Type::immediate;
}

}  // namespace

void Peer::send(std::uint32_t link_flags, std::span<ry_msg* const> msgs) {
    const bool has_way = state_ == State::ready || (link_flags & RY_LINK_NO_DIAL) == 0;
    for (ry_msg* msg : msgs) {
        Work& work = Work::take(*msg);
        work.peer = this;
        work.type = type_of(*msg, link_flags);
        (work.is_urgent() ? urgent_ : queued_).push_back(work);
        if (!has_way) fence(work);
    }
    if (state_ == State::idle && has_way) begin_session();
    advance();
}

void Peer::advance() {
    if (!stopped_.empty()) return;  // Anything new would be refused too.
    post_control();
    if (state_ != State::ready) return;
    start(urgent_);
    start_answers();
    announce();
    start(queued_);
    if (credits_.is_grant_due() && can_post(true)) post({.type = Type::noop});
}

void Peer::post_control() {
    if (const std::optional<Refusal> refusal = owed_refusal_; refusal && can_post(true)) {
        owed_refusal_.reset();
        post({.type = Type::nak,
              .reason = refusal->reason,
              .source_session = refusal->own_session,
              .destination_session = refusal->their_session});
    }
    // One at a time, since a library may keep what is meant for an absent peer for ever.
    if (!owes_hello_ || has_hello_out_ || !can_post(true)) return;
    owes_hello_ = false;
    has_hello_out_ = true;
    post({.type = Type::hello, .is_answer = state_ == State::ready});
    if (state_ == State::greeting) wait(first_hello_wait, longest_hello_wait);
}

/// Half of the pool is kept for peers that hold next to nothing, so that stopped ones cannot take it all.
bool Peer::can_post(bool is_urgent) {
    if (outgoing_count_ >= context_.settings.peer_credits + (is_urgent ? reserve : 0)) return false;
    const std::size_t share = commons_.outgoing.capacity() / (outgoing_count_ < 2 ? 1 : 2);
    return commons_.outgoing.size() < share || starve();
}

bool Peer::can_start(const Work& work) {
    if (!work.is_urgent()) {
        if (sends_in_flight_ >= credits_.depth()) return false;
        if (sends_in_flight_ > 0 && commons_.sends_in_flight >= context_.settings.credits) return starve();
    }
    if (work.type != Type::immediate) return can_take_transfer(true);
    return (work.is_urgent() || credits_.available() > 0) && can_post(work.is_urgent());
}

void Peer::start(platform::List<Work>& queue) {
    while (!queue.empty() && can_start(queue.front())) {
        Work& work = platform::pop(queue);
        const ry_msg& msg = work.msg;
        if (!work.is_urgent()) {
            work.is_in_flight = true;
            ++sends_in_flight_;
            ++commons_.sends_in_flight;
        }
        if (work.type == Type::put) {
            start_transfer(work, Call::Kind::expose_source, msg.header.payload_length, 0);
        } else if (work.type == Type::get) {
            start_transfer(work, Call::Kind::expose_sink, msg.buffer.length, 0);
        } else {
            Outgoing& outgoing =
                post({.type = Type::immediate, .takes_credit = !work.is_urgent(), .lnet = msg.header},
                     {msg.buffer.segments, msg.buffer.offset, msg.header.payload_length});
            outgoing.work = &work;
            work.place = Work::Place::outgoing;
            work.holder = outgoing.key;
        }
    }
}

/// Fills in the rest of the header. A refusal brings its own sessions, and so takes no grant along.
Outgoing& Peer::post(Message message, const ry_buffer& payload) {
    const bool is_refusal = message.is_refusal();
    if (!is_refusal) {
        message.source_session = own_session_;
        message.destination_session = their_session_;
        message.grant = credits_.make_grant();
    }
    message.source = context_.self;
    message.destination = process_;
    message.depth = context_.settings.peer_credits;
    if (message.takes_credit) credits_.spend();

    Outgoing& outgoing = *commons_.outgoing.add();
    outgoing.peer = this;
    outgoing.work = nullptr;
    outgoing.session = is_refusal ? 0 : own_session_;
    outgoing.type = message.type;
    outgoing.size = encode(message, payload, context_.settings.has_checksum,
                           commons_.adapter->library().message_buffer(outgoing.key));
    outgoing_.push_back(outgoing);
    ++outgoing_count_;
    ++context_.tally.of(message.type).sent;
    transmit(outgoing);
    return outgoing;
}

void Peer::transmit(Outgoing& outgoing) {
    outgoing.ending = {};
    commons_.adapter->start({Call::Kind::send, outgoing.key, id_, outgoing.size});
}

void Peer::handle(Outgoing& outgoing, const Event& event) {
    if (!outgoing.ending.take(event)) return;
    wake();
    const Verdict verdict = outgoing.ending.verdict;
    if (state_ == State::idle || outgoing.session != own_session_) return free(outgoing);
    if (verdict == Verdict::flow_stopped) {
        if (stopped_.empty()) wait(first_flow_wait, longest_flow_wait);
        return stopped_.push_back(outgoing);
    }
    if (verdict == Verdict::done) {
        if (outgoing.work != nullptr) finish(*outgoing.work, RY_DONE);
        moved_bytes_ += outgoing.size;
        if (state_ == State::ready) {
            last_sign_ = context_.now;
            delay_ = {};
        }
    } else if (verdict == Verdict::refused && !outgoing.ending.has_not_started) {
        drop(Fault{RY_SIDE_REMOTE, "the process with that Portals pid is no ptlf node"}, Farewell::no);
    } else {
        drop(Fault{RY_SIDE_UNKNOWN, "Portals could not deliver a message"}, Farewell::no);
    }
    free(outgoing);
}

void Peer::free(Outgoing& outgoing) {
    if (outgoing.type == Type::hello) has_hello_out_ = false;
    platform::leave(outgoing);
    platform::leave<OfPeer>(outgoing);
    --outgoing_count_;
    commons_.outgoing.remove(outgoing);
    commons_.has_freed = true;
}

}  // namespace railyard::ptl4

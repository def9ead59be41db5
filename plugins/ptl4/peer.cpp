// A session's beginning and end, and fencing.
#include "plugins/ptl4/peer.hpp"

#include <algorithm>

namespace railyard::ptl4 {

/// Each session has a new number, so that nothing of an earlier one, or of an earlier life, is taken for it.
void Peer::begin_session() {
    own_session_ = context_.random() | 1U;
    state_ = State::greeting;
    owes_hello_ = true;
    since_ = last_sign_ = context_.now;
}

void Peer::become_ready(const Message& first) {
    their_session_ = first.source_session;
    credits_ = Credits{std::min(first.depth, context_.settings.peer_credits)};
    state_ = State::ready;
    owes_hello_ = false;
    delay_ = {};
}

void Peer::drop(std::optional<Fault> fault, Farewell farewell) {
    wake();
    if (state_ == State::idle) return;
    if (fault) context_.news.report(process_, *std::move(fault));
    if (farewell == Farewell::yes && state_ == State::ready) {
        owed_refusal_ = {Reason::stale, own_session_, their_session_};
    }
    while (!urgent_.empty()) fence(urgent_.front());
    while (!queued_.empty()) fence(queued_.front());
    for (const Outgoing& outgoing : outgoing_) {
        if (outgoing.work != nullptr) fence(*outgoing.work);
    }
    while (!stopped_.empty()) free(stopped_.front());
    for (Transfer& transfer : transfers_) set_aside(transfer);
    while (!arrivals_.empty()) {
        if (Work* work = arrivals_.front().work) fence(*work);
        retire(arrivals_.front());
    }
    state_ = State::idle;
    own_session_ = their_session_ = 0;
    credits_ = Credits{};
    owes_hello_ = false;
    delay_ = {};
    platform::leave<Timed>(*this);
}

/// No fence ends the session: a message has been copied already, and a transfer goes on with a copy.
void Peer::fence(Work& work) {
    wake();
    switch (work.place) {
        case Work::Place::queue: return finish(work, RY_NEVER_LEFT);
        case Work::Place::outgoing: commons_.outgoing.find(work.holder)->work = nullptr; break;
        case Work::Place::transfer: return set_aside(*commons_.transfers.find(work.holder));
        case Work::Place::arrival: commons_.arrivals.find(work.holder)->work = nullptr; break;
    }
    finish(work, RY_MAY_HAVE_ARRIVED);
}

void Peer::finish(Work& work, ry_outcome outcome) {
    if (work.is_in_flight) {
        --sends_in_flight_;
        --commons_.sends_in_flight;
        commons_.has_freed = true;
    }
    context_.news.finish(work, outcome);
}

/// Each wait in a row is twice as long.
void Peer::wait(Duration first, Duration longest) {
    delay_ = std::clamp(2 * delay_, first, longest);
    retry_at_ = context_.now + delay_;
    platform::move_to(commons_.timed, *this);
    commons_.next_tick = std::min(commons_.next_tick, retry_at_);
}

void Peer::tick() {
    if (context_.now < retry_at_) {
        commons_.next_tick = std::min(commons_.next_tick, retry_at_);
        return;
    }
    platform::leave<Timed>(*this);
    wake();
    if (state_ == State::greeting && urgent_.empty() && queued_.empty())
        return drop(std::nullopt, Farewell::no);
    if (state_ == State::greeting && stopped_.empty()) owes_hello_ = true;
    while (!stopped_.empty()) {
        ++context_.tally.flow_resends;
        transmit(platform::pop(stopped_));
    }
}

/// Gives false, for its callers to pass on.
bool Peer::starve() {
    if (!platform::is_listed(*this)) commons_.starved.push_back(*this);
    return false;
}

bool Peer::query(ry_link_facts& facts) const {
    if (state_ == State::idle) return false;
    if (commons_.adapter->query(id_, facts)) return true;
    facts.moved_bytes = moved_bytes_;
    // The standard API cannot tell a silent host from a slow process. In a session, a reset would call back
    // nothing and only add copies, so it is left to the library to give a peer up.
    if (state_ == State::greeting)
        facts.silent_ns = static_cast<std::uint64_t>((context_.now - since_).count());
    return true;
}

bool Peer::holds_nothing() const {
    return outgoing_.empty() && transfers_.empty() && arrivals_.empty() && urgent_.empty() && queued_.empty();
}

}  // namespace railyard::ptl4

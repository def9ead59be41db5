// Bulk data. The sender of a PUT or GET exposes its memory and announces a cookie; the receiver moves the
// data.
#include "plugins/ptl4/peer.hpp"

namespace railyard::ptl4 {
namespace {

using Stage = Transfer::Stage;

/// An entry can stay in use after its event, until the library has heard from the peer.
constexpr Duration first_release_wait = 1ms;
constexpr Duration release_interval = 100ms;

}  // namespace

/// Half of the pool is kept for peers that hold none. The last quarter is for moves: an exposure waits for
/// the peer's move, so two pools full of exposures would wait for each other.
bool Peer::can_take_transfer(bool is_exposure) {
    const std::uint32_t held = is_exposure ? exposure_count_ : move_count_;
    if (held >= context_.settings.peer_credits + reserve) return false;
    const std::size_t quarters = held > 0 ? 2 : (is_exposure ? 3 : 4);
    return commons_.transfers.size() < commons_.transfers.capacity() * quarters / 4 || starve();
}

void Peer::start_transfer(Work& work, Call::Kind kind, std::uint32_t length, std::uint64_t cookie) {
    Transfer& transfer = *commons_.transfers.add();
    transfer.peer = this;
    transfer.work = &work;
    transfer.session = own_session_;
    transfer.kind = kind;
    transfer.stage = transfer.is_exposure() ? Stage::exposing : Stage::moving;
    transfer.length = length;
    transfer.ending = {.is_sent = kind == Call::Kind::pull};
    transfers_.push_back(transfer);
    ++(transfer.is_exposure() ? exposure_count_ : move_count_);
    work.place = Work::Place::transfer;
    work.holder = transfer.key;

    commons_.adapter->lend(transfer.key, {work.msg.buffer.segments, work.msg.buffer.offset, length},
                           transfer.is_source());
    commons_.adapter->start({kind, transfer.key, id_, length, cookie});
}

void Peer::announce() {
    while (!unannounced_.empty()) {
        Transfer& transfer = unannounced_.front();
        const Work& work = *transfer.work;
        if ((!work.is_urgent() && credits_.available() == 0) || !can_post(work.is_urgent())) return;
        unannounced_.pop_front();
        transfer.stage = Stage::announced;
        post({.type = work.type,
              .takes_credit = !work.is_urgent(),
              .bulk_length = transfer.length,
              .cookie = transfer.key,
              .lnet = work.msg.header});
    }
}

void Peer::handle(Transfer& transfer, const Event& event) {
    using enum Event::Kind;
    wake();
    if (event.kind == released) return free(transfer);
    if (event.kind == in_use) {
        transfer.stage = Stage::in_use;
        commons_.in_use.push_back(transfer);
        const Duration wait = transfer.work != nullptr ? first_release_wait : release_interval;
        commons_.next_tick = std::min(commons_.next_tick, context_.now + wait);
    } else if (transfer.stage == Stage::in_use) {
        release(transfer);
    } else if (transfer.stage == Stage::moving) {
        if (transfer.ending.take(event)) end_move(transfer);
    } else if (transfer.stage == Stage::exposing && event.kind == exposed) {
        transfer.stage = Stage::exposed;
        transfer.work->is_urgent() ? unannounced_.push_front(transfer) : unannounced_.push_back(transfer);
    } else if (transfer.stage == Stage::exposing && event.kind == failed) {
        drop(Fault{RY_SIDE_LOCAL, "Portals refused a buffer"}, Farewell::yes);
    } else if (transfer.stage == Stage::announced && event.kind == reached) {
        const ry_outcome success = transfer.is_source() ? RY_DONE : RY_FETCHED;
        const bool is_done = event.verdict == Verdict::done;
        conclude(transfer, is_done ? success : RY_MAY_HAVE_ARRIVED,
                 is_done ? std::min(event.length, transfer.length) : 0);
    }
}

/// A move that is refused has met a fence at the other end, which is no fault of the link.
void Peer::end_move(Transfer& transfer) {
    const Ending& ending = transfer.ending;
    const bool is_whole = ending.verdict == Verdict::done && ending.length == transfer.length;
    conclude(transfer, is_whole ? RY_DONE : RY_MAY_HAVE_ARRIVED, is_whole ? transfer.length : 0);
    if (transfer.session == own_session_ && (ending.verdict == Verdict::unknown || ending.has_not_started)) {
        drop(Fault{RY_SIDE_UNKNOWN, "Portals could not move bulk data"}, Farewell::yes);
    }
}

void Peer::take_nak(const Message& nak) {
    Transfer* transfer = commons_.transfers.find(nak.cookie);
    if (transfer == nullptr || transfer->peer != this || transfer->stage != Stage::announced) return;
    conclude(*transfer, !transfer->is_source() && nak.reason == Reason::empty ? RY_FETCHED : RY_DONE, 0);
}

void Peer::conclude(Transfer& transfer, ry_outcome outcome, std::uint32_t moved) {
    if (transfer.work != nullptr) transfer.work->outcome = outcome;
    transfer.length = moved;
    if (moved > 0) {
        ++(transfer.is_source() ? context_.tally.bulk.sent : context_.tally.bulk.received);
        moved_bytes_ += moved;
        last_sign_ = context_.now;
    }
    release(transfer);
}

void Peer::release(Transfer& transfer) {
    platform::leave(transfer);
    transfer.stage = Stage::releasing;
    commons_.adapter->start({Call::Kind::release, transfer.key, id_});
}

/// Ends its work now. A move cannot be called back, and is released when its events come.
void Peer::set_aside(Transfer& transfer) {
    if (transfer.work == nullptr) return;
    commons_.adapter->reclaim(transfer.key);
    finish(*std::exchange(transfer.work, nullptr),
           transfer.stage < Stage::announced ? RY_NEVER_LEFT : RY_MAY_HAVE_ARRIVED);
    ++context_.tally.set_aside;
    if (transfer.stage <= Stage::announced) release(transfer);
}

void Peer::free(Transfer& transfer) {
    if (Work* work = transfer.work) {
        const ry_buffer& buffer = work->msg.buffer;
        if (!transfer.is_source()) {
            commons_.adapter->collect(transfer.key, {buffer.segments, buffer.offset, transfer.length});
        }
        if (work->outcome == RY_FETCHED) work->fetched = transfer.length;
        finish(*work, work->outcome);
    }
    platform::leave<OfPeer>(transfer);
    --(transfer.is_exposure() ? exposure_count_ : move_count_);
    commons_.transfers.remove(transfer);
    commons_.has_freed = true;
}

}  // namespace railyard::ptl4

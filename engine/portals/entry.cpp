#include "engine/portals/entry.hpp"

#include <algorithm>
#include <utility>

#include "engine/counters/tally.hpp"
#include "engine/memory/word.hpp"
#include "engine/peers/peer.hpp"

namespace railyard::engine {
namespace {

EventKind event_for(Access access) {
    if (access == Access::atomic) return EventKind::atomic_received;
    return access == Access::put ? EventKind::put_received : EventKind::get_served;
}

}  // namespace

void Claim::settle(Errc error) {
    Entry& entry = *std::exchange(entry_, nullptr);
    leave<OnEntry>(*this);
    event_.outcome = error == Errc::none ? Outcome::done : Outcome::unknown;
    event_.error = error;
    if (!entry.is_quiet_ || !event_.ok()) entry.report(event_);
    count_on(entry.counter_, event_.ok());
    entry.end_if_unused();
}

Entry::Entry(Pool<Entry>& pool, Regions& regions, const Owner& owner, const Post& post, std::int64_t rank)
    : Pending{owner},
      pool_{pool},
      memory_{regions, post.memory},
      rank_{rank},
      match_bits_{post.match_bits},
      ignore_bits_{post.ignore_bits},
      from_{post.from},
      max_size_{post.max_size},
      counter_{post.counter},
      uses_{post.uses},
      portal_{post.portal},
      access_{post.access},
      placement_{post.placement},
      truncates_{post.truncate},
      is_quiet_{post.quiet} {}

bool Entry::accepts(const Demand& demand) const {
    return demand.portal == portal_ && ((demand.match_bits ^ match_bits_) & ~ignore_bits_) == 0 &&
           allows(access_, demand.access) && (!from_ || demand.peer->answers_to(*from_));
}

std::uint64_t Entry::capacity() const {
    if (!max_size_ || max_size_->is_zero() || placement_ == Placement::at_its_offset) return uses_;
    return std::min(uses_, (memory_.size() - filled_).count() / max_size_->count());
}

Match Entry::grant(const Demand& demand, Claim& claim) {
    const bool is_atomic = demand.access == Access::atomic;
    const bool is_appended = placement_ == Placement::appended && !is_atomic;
    const Bytes offset = is_appended ? filled_ : demand.offset;
    if (offset > memory_.size()) return Match::too_big;
    const Bytes room = std::min(memory_.size() - offset, max_size_.value_or(memory_.size()));
    if (demand.length > room && (!truncates_ || is_atomic)) return Match::too_big;
    if (is_atomic && word_in(memory_.window(offset, demand.length)) == nullptr) return Match::misaligned;

    claim.entry_ = this;
    claim.event_ = {.kind = event_for(demand.access),
                    .portal = portal_,
                    .peer = demand.peer->id(),
                    .match_bits = demand.match_bits,
                    .header_data = demand.header_data,
                    .offset = offset,
                    .length = std::min(demand.length, room),
                    .requested = demand.length};
    claims_.push_back(claim);

    if (uses_ != Post::unlimited) --uses_;
    if (is_appended) filled_ += claim.length();
    if (uses_ == 0 || (max_size_ && memory_.size() - filled_ < *max_size_)) leave(*this);
    return Match::granted;
}

void Entry::cancel(Errc reason) {
    if (cancelled_ != Errc::none) return;
    cancelled_ = reason;
    leave(*this);
    is_revoking_ = true;  // The last claim to settle must not destroy the list under this walk.
    visit_each(claims_, [](Claim& claim) { claim.revoke(); });
    is_revoking_ = false;
    end_if_unused();
}

void Entry::end_if_unused() {
    if (is_listed(*this) || !claims_.empty() || is_revoking_) return;
    report({.kind = EventKind::unlinked,
            .outcome = cancelled_ == Errc::none ? Outcome::done : Outcome::not_carried_out,
            .error = cancelled_,
            .portal = portal_,
            .match_bits = match_bits_});
    pool_.destroy(*this);
}

}  // namespace railyard::engine

#include "engine/portals/entry.hpp"

#include <algorithm>
#include <utility>

#include "engine/peers/peer.hpp"

namespace railyard::engine {

void Claim::settle(Errc error) {
    Entry& entry = *std::exchange(entry_, nullptr);
    leave<OnEntry>(*this);
    event_.outcome = error == Errc::none ? Outcome::done : Outcome::unknown;
    event_.error = error;
    entry.report(event_);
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
      uses_{post.uses},
      portal_{post.portal},
      access_{post.access},
      placement_{post.placement},
      truncates_{post.truncate} {}

bool Entry::accepts(const Demand& demand) const {
    return demand.portal == portal_ && ((demand.match_bits ^ match_bits_) & ~ignore_bits_) == 0 &&
           (access_ == Access::put_and_get || access_ == demand.access) &&
           (!from_ || demand.peer->answers_to(*from_));
}

std::uint64_t Entry::capacity() const {
    if (!max_size_ || max_size_->is_zero() || placement_ == Placement::at_its_offset) return uses_;
    return std::min(uses_, (memory_.size() - filled_).count() / max_size_->count());
}

bool Entry::grant(const Demand& demand, Claim& claim) {
    const Bytes offset = placement_ == Placement::appended ? filled_ : demand.offset;
    if (offset > memory_.size()) return false;
    const Bytes room = std::min(memory_.size() - offset, max_size_.value_or(memory_.size()));
    if (demand.length > room && !truncates_) return false;

    claim.entry_ = this;
    claim.event_ = {.kind = demand.access == Access::put ? EventKind::put_received : EventKind::get_served,
                    .portal = portal_,
                    .peer = demand.peer->id(),
                    .match_bits = demand.match_bits,
                    .header_data = demand.header_data,
                    .offset = offset,
                    .length = std::min(demand.length, room),
                    .requested = demand.length};
    claims_.push_back(claim);

    if (uses_ != Post::unlimited) --uses_;
    if (placement_ == Placement::appended) filled_ += claim.length();
    if (uses_ == 0 || (max_size_ && memory_.size() - filled_ < *max_size_)) leave(*this);
    return true;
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

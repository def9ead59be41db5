#include "services/stream/inbound.hpp"

#include <algorithm>

#include "services/stream/message.hpp"

namespace railyard::stream {

namespace {
constexpr std::uint64_t credits_per_window = 32;
}

bool Inbound::arrive(Bytes position, Bytes offset, Bytes length) {
    const Bytes window{ring_.size()};
    const Bytes limit = std::min(granted_ + window, length_.value_or(granted_ + window));
    if (length.is_zero() || position < received_ || position > limit || length > limit - position)
        return false;
    if (offset.count() != position.count() % window.count() || length > window - offset) return false;
    return add({position, position + length});
}

bool Inbound::add(Range range) {
    const auto next = std::ranges::upper_bound(early_, range.begin, {}, &Range::begin);
    Bytes& previous_end = next == early_.begin() ? received_ : std::prev(next)->end;
    const bool has_next = next != early_.end();
    if (range.begin < previous_end || (has_next && range.end > next->begin)) return false;

    const bool joins_previous = range.begin == previous_end;
    const bool joins_next = has_next && range.end == next->begin;
    if (joins_previous && joins_next) {
        previous_end = next->end;
        early_.erase(next);
    } else if (joins_previous) {
        previous_end = range.end;
    } else if (joins_next) {
        next->begin = range.begin;
    } else {
        if (early_.size() == max_chunks) return false;
        early_.insert(next, range);
    }
    return true;
}

bool Inbound::end_at(Bytes length) {
    if (length_ || length < (early_.empty() ? received_ : early_.back().end)) return false;
    length_ = length;
    return true;
}

std::span<const std::byte> Inbound::readable() const {
    const auto rest = ring_.subspan(consumed_.count() % ring_.size());
    return rest.first(std::min<std::size_t>(rest.size(), (received_ - consumed_).count()));
}

bool Inbound::owes_credit() const {
    return !is_whole() && consumed_ - granted_ >= Bytes{ring_.size()} / credits_per_window;
}

}  // namespace railyard::stream

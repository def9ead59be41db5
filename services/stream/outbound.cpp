#include "services/stream/outbound.hpp"

#include <algorithm>

#include "services/stream/message.hpp"

namespace railyard::stream {

namespace {
/// With this many chunks on their way the rails have work, so a short one waits to be filled.
constexpr std::size_t backlog = 16;
constexpr std::uint64_t wakeups_per_refill = 16;
}  // namespace

bool Outbound::credit(Bytes consumed) {
    if (consumed > sent_) return false;
    peer_consumed_ = std::max(peer_consumed_, consumed);  // Credits overtake each other.
    return true;
}

std::span<std::byte> Outbound::room() const {
    const auto rest = ring_.subspan(written_.count() % ring_.size());
    return rest.first(std::min<std::size_t>(rest.size(), free_space().count()));
}

Bytes Outbound::free_space() const {
    // A chunk that is held up keeps the ring behind it, but takes only its own size of the allowance.
    const Bytes allowed = std::max(acknowledged_ + allowance_.bytes(), written_);
    return std::min(delivered_ + Bytes{ring_.size()}, allowed) - written_;
}

bool Outbound::is_roomy() const {
    return free_space() >= std::min(Bytes{ring_.size()}, allowance_.bytes()) / wakeups_per_refill;
}

std::optional<Outbound::Chunk> Outbound::next() const {
    if (peer_window_.is_zero() || flights_.size() == max_chunks) return std::nullopt;
    const Bytes boundary = chunk_size * (sent_.count() / chunk_size.count() + 1);
    const Bytes end = std::min({boundary, written_, peer_consumed_ + peer_window_});
    if (end == sent_ || (end < boundary && undelivered_ >= backlog)) return std::nullopt;
    return Chunk{.number = first_number_ + flights_.size(),
                 .position = sent_,
                 .offset = Bytes{sent_.count() % peer_window_.count()},
                 .bytes = ring_.subspan(sent_.count() % ring_.size(), (end - sent_).count())};
}

void Outbound::sent(const Chunk& chunk, Ticket ticket) {
    sent_ += Bytes{chunk.bytes.size()};
    flights_.push_back({Bytes{chunk.bytes.size()}, ticket});
    ++undelivered_;
}

void Outbound::deliver(std::uint64_t number) {
    Flight& flight = flights_[number - first_number_];
    flight.ticket = Ticket::none;
    acknowledged_ += flight.length;
    allowance_.acknowledge(flight.length);
    --undelivered_;
    for (; !flights_.empty() && flights_.front().ticket == Ticket::none; ++first_number_) {
        delivered_ += flights_.front().length;
        flights_.pop_front();
    }
}

void Outbound::deliver_all() { delivered_ = acknowledged_ = sent_ = written_; }

}  // namespace railyard::stream

// The writing half of a stream: which bytes of its ring go next, and which are free again. Pure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "railyard/event.hpp"
#include "railyard/units.hpp"
#include "services/stream/allowance.hpp"

namespace railyard::stream {

class Outbound {
public:
    struct Chunk {
        std::uint64_t number = 0;
        Bytes position{};
        Bytes offset{};  ///< In the peer's ring.
        std::span<const std::byte> bytes{};
    };

    explicit Outbound(std::span<std::byte> ring) : ring_{ring} {}

    /// Nothing is sent until this is known.
    void open(Bytes peer_window) { peer_window_ = peer_window; }
    /// The peer has read this much. False if that is more than it was sent.
    [[nodiscard]] bool credit(Bytes consumed);

    /// Free space, as far as it lies in one piece.
    [[nodiscard]] std::span<std::byte> room() const;
    /// Enough is free to be worth waking a writer.
    [[nodiscard]] bool is_roomy() const;
    void commit(Bytes count) { written_ += count; }
    void pass(Duration time) { allowance_.pass(time); }

    /// What should be sent now, if anything. It stays the next until sent() is told of it.
    [[nodiscard]] std::optional<Chunk> next() const;
    void sent(const Chunk& chunk, Ticket ticket);
    void deliver(std::uint64_t number);
    /// The peer has said that it has it all.
    void deliver_all();

    void for_each_undelivered(const auto& visit) const {
        for (const Flight& flight : flights_) {
            if (flight.ticket != Ticket::none) visit(flight.ticket);
        }
    }

    [[nodiscard]] Bytes written() const { return written_; }
    [[nodiscard]] Bytes delivered() const { return delivered_; }

private:
    struct Flight {
        Bytes length;
        Ticket ticket;  ///< None once it is delivered.
    };

    [[nodiscard]] Bytes free_space() const;

    std::span<std::byte> ring_;
    Bytes peer_window_;
    Bytes peer_consumed_;
    Allowance allowance_;
    Bytes delivered_;     // delivered_ <= acknowledged_ <= sent_ <= written_
    Bytes acknowledged_;  // Also those behind a gap.
    Bytes sent_;
    Bytes written_;
    std::deque<Flight> flights_;  // From the oldest undelivered chunk on.
    std::uint64_t first_number_ = 0;
    std::size_t undelivered_ = 0;
};

}  // namespace railyard::stream

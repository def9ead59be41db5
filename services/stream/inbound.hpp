// The reading half of a stream: which bytes of its ring have arrived. Pure.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "railyard/units.hpp"

namespace railyard::stream {

class Inbound {
public:
    explicit Inbound(std::span<std::byte> ring) : ring_{ring} {}

    // What the peer claims. False means that no sound peer would have, and nothing has changed.

    /// The bytes from `position` on were written at `offset` in the ring.
    [[nodiscard]] bool arrive(Bytes position, Bytes offset, Bytes length);
    [[nodiscard]] bool end_at(Bytes length);

    /// The next bytes, as far as they lie in one piece.
    [[nodiscard]] std::span<const std::byte> readable() const;
    void consume(Bytes count) { consumed_ += count; }
    void discard() { consumed_ = received_; }

    /// Enough was read to be worth a message.
    [[nodiscard]] bool owes_credit() const;
    /// What to tell the peer. It may then send a window beyond that.
    [[nodiscard]] Bytes grant() { return granted_ = consumed_; }

    /// Every byte and the end have arrived.
    [[nodiscard]] bool is_whole() const { return length_ == received_; }

private:
    struct Range {
        Bytes begin;
        Bytes end;
    };

    [[nodiscard]] bool add(Range range);

    std::span<std::byte> ring_;
    Bytes granted_;  // granted_ <= consumed_ <= received_
    Bytes consumed_;
    Bytes received_;
    std::vector<Range> early_;  // Beyond received_, in order; no two touch.
    std::optional<Bytes> length_;
};

}  // namespace railyard::stream

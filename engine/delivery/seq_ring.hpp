// A slot for each of a run of request numbers. Its memory follows the work in flight.
#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <utility>
#include <vector>

#include "wire/extension.hpp"

namespace railyard::engine {

template <typename Slot>
class SeqRing {
public:
    [[nodiscard]] wire::Seq base() const { return base_; }
    [[nodiscard]] wire::Seq end() const { return end_; }
    [[nodiscard]] bool empty() const { return base_ == end_; }
    [[nodiscard]] bool holds(wire::Seq seq) const { return seq >= base_ && seq < end_; }

    [[nodiscard]] Slot& operator[](wire::Seq seq) {
        assert(holds(seq));
        return slots_[seq & (slots_.size() - 1)];
    }

    /// Extends the run with blank slots, if it must, to hold `seq`. Other slots may move.
    Slot& reach(wire::Seq seq) {
        if (seq - base_ >= slots_.size()) grow(seq - base_ + 1);
        end_ = std::max(end_, seq + 1);
        return (*this)[seq];
    }

    Slot pop() {
        Slot first = std::exchange((*this)[base_], Slot{});
        ++base_;
        return first;
    }

    /// The ring must be empty.
    void restart_at(wire::Seq seq) {
        assert(empty());
        base_ = end_ = seq;
    }

    void release_memory_if_empty() {
        if (empty()) slots_ = std::vector<Slot>{};
    }

private:
    void grow(std::size_t needed) {
        std::vector<Slot> larger(std::bit_ceil(std::max<std::size_t>(needed, 8)));
        for (wire::Seq seq = base_; seq < end_; ++seq) larger[seq & (larger.size() - 1)] = (*this)[seq];
        slots_ = std::move(larger);
    }

    std::vector<Slot> slots_;
    wire::Seq base_ = 0;
    wire::Seq end_ = 0;
};

}  // namespace railyard::engine

// Random numbers that are the same with every compiler and standard library.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>

#include "railyard/units.hpp"

namespace railyard::sim {

enum class Seed : std::uint64_t {};

/// SplitMix64.
class Random {
public:
    explicit Random(Seed seed) : state_{static_cast<std::uint64_t>(seed)} {}

    std::uint64_t next() {
        std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
        bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
        bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
        return bits ^ (bits >> 31U);
    }

    std::uint64_t below(std::uint64_t limit) { return next() % limit; }
    std::uint64_t between(std::uint64_t least, std::uint64_t most) { return least + below(most - least + 1); }
    bool percent(unsigned chance) { return chance > 0 && below(100) < chance; }

    /// Like between(), but each order of magnitude is as likely as any other.
    std::uint64_t spread(std::uint64_t least, std::uint64_t most) {
        const std::uint64_t ceiling = std::uint64_t{1}
                                      << between(std::bit_width(least), std::bit_width(most));
        return between(std::max(least, ceiling / 2), std::min(most, ceiling - 1));
    }
    Bytes spread(Bytes least, Bytes most) { return Bytes{spread(least.count(), most.count())}; }
    Duration spread(Duration least, Duration most) {
        return Duration{
            spread(static_cast<std::uint64_t>(least.count()), static_cast<std::uint64_t>(most.count()))};
    }
    Duration up_to(Duration most) { return Duration{between(0, static_cast<std::uint64_t>(most.count()))}; }

    template <typename T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }

private:
    std::uint64_t state_;
};

}  // namespace railyard::sim

// Seeded randomness that is the same with every standard library, so that a seed replays anywhere.
#pragma once

#include <cstdint>

#include "railyard/units.hpp"

namespace railyard::engine {

/// SplitMix64. Good for names and jitter, not for secrets.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_{seed} {}

    std::uint64_t next() {
        std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
        bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
        bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
        return bits ^ bits >> 31U;
    }

    /// From `time` to a quarter more, so that nodes which start together do not stay in step.
    Duration jitter(Duration time) { return time + time / 1024 * static_cast<Duration::rep>(next() % 256); }

private:
    std::uint64_t state_;
};

}  // namespace railyard::engine

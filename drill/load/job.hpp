// What both ends of a workload know.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <random>
#include <span>
#include <vector>

#include "drill/load/ledger.hpp"
#include "drill/plan/plan.hpp"

namespace railyard::drill {

/// Random bytes, of which each message is a window. So a sender fills nothing, and no stale buffer passes.
class Pattern {
public:
    explicit Pattern(Bytes largest) : words_((period + largest.count()) / sizeof(std::uint64_t) + 1) {
        std::ranges::generate(words_, std::mt19937_64{std::random_device{}()});
    }

    [[nodiscard]] std::span<std::byte> all() { return std::as_writable_bytes(std::span{words_}); }
    [[nodiscard]] static Bytes offset_of(std::uint64_t key) { return Bytes{key % period * stride % period}; }

private:
    // Primes, so that a misplaced slice never lines up.
    static constexpr std::uint64_t period = 4'194'319;
    static constexpr std::uint64_t stride = 1'000'003;

    std::vector<std::uint64_t> words_;
};

struct Job {
    static constexpr unsigned number_bits = 48;
    static constexpr std::uint64_t number_mask = (std::uint64_t{1} << number_bits) - 1;

    const Workload& workload;
    std::uint16_t id;
    Ledger& ledger;
    Pattern& pattern;

    /// Names a message among those of all workloads.
    [[nodiscard]] std::uint64_t key_of(std::uint64_t number) const {
        return std::uint64_t{id} << number_bits | number;
    }
    [[nodiscard]] std::span<const std::byte> bytes_of(std::uint64_t number) const {
        return pattern.all().subspan(Pattern::offset_of(key_of(number)).count(), workload.size.count());
    }
};

[[nodiscard]] inline bool same_bytes(std::span<const std::byte> a, std::span<const std::byte> b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size()) == 0;
}

/// Spaces messages out. It makes up for a late wake-up, but not for an outage.
class Pace {
public:
    explicit Pace(Duration interval) : interval_{interval} {}

    [[nodiscard]] TimePoint due() const { return due_; }
    void step(TimePoint now) { due_ = std::max(due_, now - 5ms) + interval_; }
    void hold_until(TimePoint time) { due_ = std::max(due_, time); }

private:
    Duration interval_;
    TimePoint due_{};
};

/// One end of a workload, which runs for as long as it lives. Stop its node before destroying it.
class Role {
public:
    Role() = default;
    Role(const Role&) = delete;
    Role& operator=(const Role&) = delete;
    virtual ~Role() = default;
};

}  // namespace railyard::drill

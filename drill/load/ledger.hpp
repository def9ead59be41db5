// What became of each message of one workload, as its two ends saw it. The engine's counters play no part.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "railyard/event.hpp"
#include "railyard/units.hpp"

namespace railyard::drill {

[[nodiscard]] inline TimePoint clock_now() { return std::chrono::steady_clock::now(); }

struct Tally {
    std::uint64_t submitted = 0;
    std::uint64_t arrived = 0;
    std::uint64_t failed = 0;       ///< Their sender was told so.
    std::uint64_t unended = 0;      ///< They had no final event.
    std::uint64_t vanished = 0;     ///< Said to be done, and never arrived.
    std::uint64_t duplicated = 0;   ///< Arrivals after the first.
    std::uint64_t corrupted = 0;    ///< Wrong bytes, or in a stream the wrong order.
    std::uint64_t misreported = 0;  ///< They ended twice, or arrived though said not to be carried out.
    std::optional<std::uint64_t> first_duplicated{};
    std::optional<std::uint64_t> first_corrupted{};
    std::string trouble{};  ///< The first complaint.
};

struct Gap {
    TimePoint from{};
    Duration length{};
};

/// It lives in memory that every forked process shares, and so outlives one that is killed.
class Ledger {
public:
    static constexpr std::uint64_t capacity = std::uint64_t{1} << 28U;  ///< Messages.
    static constexpr Duration span = std::chrono::hours{4};

    /// Facts besides its arrival that may be true of a message only once.
    enum class Once : std::uint8_t { served = 1U << 4U, old_value = 1U << 5U };

    /// Throws Failure.
    Ledger();

    // For the sender.

    /// The next message's number. Nothing, once it is closed or full.
    [[nodiscard]] std::optional<std::uint64_t> open();
    void end(std::uint64_t number, Outcome outcome);
    /// Ends all that have not ended.
    void end_all(Outcome outcome);

    // For whoever sees the bytes.

    /// False if it had arrived already.
    bool arrive(std::uint64_t number, Bytes size);
    void note(std::uint64_t number, Once fact);
    void corrupt(std::uint64_t number);
    void complain(std::string_view trouble);
    /// One end of a stream has finished.
    void sign_off();
    /// The target of atomics.
    [[nodiscard]] std::span<std::uint64_t, 1> word();

    // For the conductor.

    void close();
    void set_stalled(bool is_stalled);
    [[nodiscard]] bool is_stalled() const;
    [[nodiscard]] unsigned ends_signed_off() const;
    [[nodiscard]] std::uint64_t submitted() const;
    [[nodiscard]] bool has_all_ended() const;
    /// The number after the last that arrived, with none before it still under way.
    [[nodiscard]] std::uint64_t through() const;
    /// Whether every message has arrived or failed.
    [[nodiscard]] bool is_settled() const;
    [[nodiscard]] Tally tally() const;

    /// These count in whole milliseconds.
    [[nodiscard]] Bytes arrived_between(TimePoint from, TimePoint until) const;
    [[nodiscard]] std::optional<TimePoint> first_arrival(TimePoint from, TimePoint until) const;
    [[nodiscard]] Gap longest_gap(TimePoint from, TimePoint until) const;

private:
    struct Shared;
    struct Unmap {
        void operator()(Shared* shared) const noexcept;
    };

    [[nodiscard]] std::size_t bin_of(TimePoint time) const;
    void repeat(std::uint64_t number);

    std::unique_ptr<Shared, Unmap> shared_;
    TimePoint origin_ = clock_now();
    // How far through() has looked, in this process.
    mutable std::uint64_t settled_ = 0;
    mutable std::uint64_t through_ = 0;
};

}  // namespace railyard::drill

#include "drill/load/ledger.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "platform/descriptor.hpp"

namespace railyard::drill {
namespace {

// The bits of a message's byte, besides those of Ledger::Once. The first three follow Outcome.
constexpr std::uint8_t done_bit = 1U << 0U;
constexpr std::uint8_t refused_bit = 1U << 1U;
constexpr std::uint8_t unknown_bit = 1U << 2U;
constexpr std::uint8_t arrived_bit = 1U << 3U;
constexpr std::uint8_t failure_bits = refused_bit | unknown_bit;
constexpr std::uint8_t ending_bits = done_bit | failure_bits;

constexpr Duration bin_width = 1ms;

}  // namespace

/// It is never constructed: the kernel's zeroes are its start, and a page costs nothing until it is used.
struct Ledger::Shared {
    /// How often something happened, and to which message first.
    struct Incidents {
        std::atomic<std::uint64_t> count;
        std::atomic<std::uint64_t> first_number;

        void add(std::uint64_t number) {
            if (count++ == 0) first_number = number;
        }
        [[nodiscard]] std::optional<std::uint64_t> first() const {
            return count != 0 ? std::optional{first_number.load()} : std::nullopt;
        }
    };

    std::uint64_t word;
    std::atomic<std::uint64_t> submitted;
    std::atomic<std::uint64_t> ended;
    std::atomic<std::uint64_t> ended_twice;
    Incidents duplicated;
    Incidents corrupted;
    std::atomic<unsigned> signed_off;
    std::atomic<bool> is_closed;
    std::atomic<bool> is_stalled;
    std::atomic<bool> has_trouble;
    std::array<char, 1024> trouble;
    std::array<std::atomic<std::uint32_t>, span / bin_width> bytes;
    std::array<std::atomic<std::uint8_t>, capacity> messages;
};

Ledger::Ledger() {
    void* memory = ::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw Failure{platform::system_error("cannot map a workload's ledger")};
    shared_.reset(static_cast<Shared*>(memory));
}

void Ledger::Unmap::operator()(Shared* shared) const noexcept { ::munmap(shared, sizeof(Shared)); }

std::optional<std::uint64_t> Ledger::open() {
    if (shared_->is_closed) return std::nullopt;
    if (shared_->submitted < capacity) return shared_->submitted++;
    complain("its ledger is full; give it a rate, or shorten the drill");
    return std::nullopt;
}

void Ledger::end(std::uint64_t number, Outcome outcome) {
    const auto bit = static_cast<std::uint8_t>(1U << static_cast<unsigned>(outcome));
    const bool is_first =
        number < submitted() && (shared_->messages[number].fetch_or(bit) & ending_bits) == 0;
    ++(is_first ? shared_->ended : shared_->ended_twice);
}

void Ledger::end_all(Outcome outcome) {
    for (std::uint64_t number = 0; number < submitted(); ++number) {
        if ((shared_->messages[number] & ending_bits) == 0) end(number, outcome);
    }
    shared_->ended = submitted();  // A sender may have been killed between a bit and its count.
}

bool Ledger::arrive(std::uint64_t number, Bytes size) {
    if (number >= submitted()) {
        corrupt(number);
    } else if ((shared_->messages[number].fetch_or(arrived_bit) & arrived_bit) != 0) {
        repeat(number);
        return false;
    } else {
        shared_->bytes[bin_of(clock_now())] += static_cast<std::uint32_t>(size.count());
    }
    return true;
}

void Ledger::note(std::uint64_t number, Once fact) {
    const auto bit = static_cast<std::uint8_t>(fact);
    if (number >= submitted()) return corrupt(number);
    if ((shared_->messages[number].fetch_or(bit) & bit) != 0) repeat(number);
}

void Ledger::repeat(std::uint64_t number) { shared_->duplicated.add(number); }

void Ledger::corrupt(std::uint64_t number) { shared_->corrupted.add(number); }

void Ledger::complain(std::string_view trouble) {
    if (!shared_->has_trouble.exchange(true))
        trouble.copy(shared_->trouble.data(), shared_->trouble.size() - 1);
}

void Ledger::sign_off() { ++shared_->signed_off; }

std::span<std::uint64_t, 1> Ledger::word() { return std::span<std::uint64_t, 1>{&shared_->word, 1}; }

void Ledger::close() { shared_->is_closed = true; }

void Ledger::set_stalled(bool is_stalled) { shared_->is_stalled = is_stalled; }

bool Ledger::is_stalled() const { return shared_->is_stalled; }

unsigned Ledger::ends_signed_off() const { return shared_->signed_off; }

std::uint64_t Ledger::submitted() const { return shared_->submitted; }

bool Ledger::has_all_ended() const { return shared_->ended == submitted(); }

std::uint64_t Ledger::through() const {
    for (; settled_ < submitted(); ++settled_) {
        const std::uint8_t bits = shared_->messages[settled_];
        if ((bits & (arrived_bit | failure_bits)) == 0) break;
        if ((bits & arrived_bit) != 0) through_ = settled_ + 1;
    }
    return through_;
}

bool Ledger::is_settled() const {
    static_cast<void>(through());
    return settled_ == submitted();
}

Tally Ledger::tally() const {
    Tally tally{.submitted = submitted(),
                .duplicated = shared_->duplicated.count,
                .corrupted = shared_->corrupted.count,
                .misreported = shared_->ended_twice,
                .first_duplicated = shared_->duplicated.first(),
                .first_corrupted = shared_->corrupted.first(),
                .trouble = shared_->trouble.data()};
    std::uint64_t may_have_arrived = 0;
    for (std::uint64_t number = 0; number < tally.submitted; ++number) {
        const std::uint8_t bits = shared_->messages[number];
        const auto count = [&](std::uint64_t& total, bool is_so) { total += is_so ? 1 : 0; };
        const bool has_arrived = (bits & arrived_bit) != 0;
        count(tally.arrived, has_arrived);
        count(tally.failed, (bits & failure_bits) != 0);
        count(tally.unended, (bits & ending_bits) == 0);
        count(tally.vanished, (bits & done_bit) != 0 && !has_arrived);
        count(tally.misreported, (bits & refused_bit) != 0 && has_arrived);
        count(may_have_arrived, has_arrived || (bits & (done_bit | refused_bit)) == 0);
    }
    // The word is a witness too, of an atomic that was applied twice with one event.
    if (shared_->word > may_have_arrived)
        tally.duplicated = std::max(tally.duplicated, shared_->word - may_have_arrived);
    return tally;
}

std::size_t Ledger::bin_of(TimePoint time) const {
    return static_cast<std::size_t>(std::clamp(time - origin_, Duration{}, span - bin_width) / bin_width);
}

Bytes Ledger::arrived_between(TimePoint from, TimePoint until) const {
    Bytes total;
    for (std::size_t bin = bin_of(from), end = bin_of(until); bin < end; ++bin)
        total += Bytes{shared_->bytes[bin]};
    return total;
}

std::optional<TimePoint> Ledger::first_arrival(TimePoint from, TimePoint until) const {
    for (std::size_t bin = bin_of(from), end = bin_of(until); bin < end; ++bin) {
        if (shared_->bytes[bin] != 0)
            return std::max(from, origin_ + static_cast<Duration::rep>(bin) * bin_width);
    }
    return std::nullopt;
}

Gap Ledger::longest_gap(TimePoint from, TimePoint until) const {
    Gap longest{from};
    const std::size_t end = bin_of(until);
    for (std::size_t last = bin_of(from), bin = last + 1; bin <= end; ++bin) {
        if (bin != end && shared_->bytes[bin] == 0) continue;
        const Duration length = static_cast<Duration::rep>(bin - last) * bin_width;
        if (length > longest.length)
            longest = {std::max(from, origin_ + static_cast<Duration::rep>(last) * bin_width), length};
        last = bin;
    }
    return longest;
}

}  // namespace railyard::drill

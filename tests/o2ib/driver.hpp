// The plugin on interface a0, with the test in the engine's place.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/o2ib/tuned.hpp"
#include "tests/support/pattern.hpp"

namespace railyard::test {

inline constexpr std::uint64_t our_nid = 0x00050000c6120001;     ///< 198.18.0.1@o2ib
inline constexpr std::uint64_t kernel_nid = 0x00050000c6120002;  ///< 198.18.0.2@o2ib

/// A message with a registered buffer, between two guard pages' worth of the same region.
struct Parcel : ry_msg {
    static constexpr std::size_t margin = 4096;

    [[nodiscard]] Octets bytes() const { return {memory.begin() + margin, memory.end() - margin}; }

    Octets memory;
    ry_region region{};
    ry_segment segment{};
    std::optional<ry_outcome> outcome;
    std::uint32_t fetched = 0;
};

class Driver {
public:
    explicit Driver(const Written& settings = {});
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    ~Driver();

    /// Runs the loop until that holds. Throws if it never does.
    void until(const std::function<bool()>& holds);
    ry_outcome outcome_of(const Parcel& parcel);

    Parcel& make(const Octets& bytes);
    /// To the kernel.
    Parcel& send(std::uint32_t type, const Octets& bytes, std::uint32_t flags = 0);
    void recv(std::uint64_t token, Parcel* parcel) { table_->recv(ni_, token, parcel); }
    void fence(Parcel& parcel) { table_->fence(ni_, &parcel); }

    ry_verdict verdict = RY_WANTED;
    std::vector<ry_arrival> arrivals;
    std::vector<std::string> notes;
    std::string log;
    unsigned errors = 0;  ///< Lines of the log at that level.

private:
    ry_host host_{};
    const ry_lnd* table_ = nullptr;
    ry_ni* ni_ = nullptr;
    std::map<int, ry_watcher*> watchers_;
    std::deque<Parcel> parcels_;
};

}  // namespace railyard::test

// What the parts of one interface share.
#pragma once

#include <array>
#include <memory>
#include <random>

#include "plugins/ptl4/library.hpp"
#include "plugins/ptl4/news.hpp"
#include "railyard/address.hpp"
#include "railyard/units.hpp"

namespace railyard::ptl4 {

struct Tally {
    struct BothWays {
        std::uint64_t sent = 0;
        std::uint64_t received = 0;
    };
    [[nodiscard]] BothWays& of(Type type) { return messages[static_cast<std::size_t>(type)]; }

    std::array<BothWays, type_count> messages{};
    BothWays bulk;
    std::uint64_t bad_checksums = 0;
    std::uint64_t malformed = 0;
    std::uint64_t stale = 0;
    std::uint64_t flow_stops = 0;
    std::uint64_t flow_resends = 0;
    std::uint64_t set_aside = 0;
};

/// Lasts from startup to shutdown.
struct Context {
    Context(const ry_host& its_host, const ry_start& start)
        : host{its_host},
          settings{start.settings},
          net{start.net_type, start.net_number},
          is_dial_only{(start.flags & RY_START_DIAL_ONLY) != 0},
          random{start.random} {}

    void log(ry_log_level level, const std::string& text) const { host.log(&host, level, text.c_str()); }

    const ry_host& host;
    const Settings settings;
    const Net net;
    const bool is_dial_only;
    ry_process self{};
    TimePoint now;  ///< At the last poll.
    std::mt19937_64 random;
    News news;
    Tally tally;
};

/// The tag of the peers that wait for a time.
struct Timed;

/// What the peers of an open adapter share.
struct Commons {
    Commons(Context& context, std::unique_ptr<Adapter> opened);

    std::unique_ptr<Adapter> adapter;
    // Keys are cookies and tokens too, and one may come back from an earlier life. So they start at random.
    platform::Slots<Outgoing> outgoing;
    platform::Slots<Transfer> transfers;
    platform::Slots<Arrival> arrivals;
    std::uint32_t sends_in_flight = 0;

    platform::List<Peer> woken;
    platform::List<Peer> starved;  ///< They wait for something that other peers hold.
    bool has_freed = false;
    platform::List<Peer, Timed> timed;
    platform::List<Transfer> in_use;
    TimePoint next_tick = TimePoint::max();
};

}  // namespace railyard::ptl4

// One host's simulated plugin: its table, its temperament, its traps and its statistics.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "railyard/lnd.h"
#include "tests/sim/driver/connection.hpp"

namespace railyard::sim {

/// The defaults are those of a well-behaved TCP driver. All else is as awkward as lnd.h allows.
struct DriverSpec {
    /// Large GETs are fetches, a large source is held until the far side has it, and a fence breaks the link.
    bool rdma = false;
    std::uint32_t credits = 256;
    std::uint32_t peer_credits = 8;
    std::uint32_t extended_credits = 0;
    std::uint32_t extended_peer_credits = 0;
    std::size_t room = 1024;     ///< Messages that send takes for one lane of one link.
    unsigned balk_percent = 0;   ///< How often send takes nothing, for a while.
    Duration fence_time{};       ///< A fenced message goes on for up to this long.
    Duration completion_time{};  ///< A sent message is finalized up to this much later.
    bool answers_queries = true;
    bool knows_speed = true;
    Connection::Tuning connection{};
    bool is_bonded = false;  ///< Each port is a bond of two slaves.
};

struct DriverStatistics {
    std::array<std::uint64_t, static_cast<std::size_t>(Kind::unknown) + 1> sent_by_kind{};
    std::uint64_t extensions_received = 0;
    std::set<Nid> heard_from;  ///< The sources of all messages that arrived.
    std::uint64_t dials = 0;
    std::uint64_t link_resets = 0;
    std::uint64_t fetches_served = 0;
    std::uint64_t sources_fenced = 0;  ///< While they were queued, half sent or waiting for the far side.
    std::uint64_t sinks_fenced = 0;    ///< While they were half received, or waiting for fetched data.
    std::uint64_t payloads_skipped = 0;
    std::uint64_t never_left = 0;
    std::uint64_t late_frames = 0;
    std::uint64_t repeated_frames = 0;
    std::uint64_t bond_moves = 0;
    std::uint64_t lowest_seq = std::numeric_limits<std::uint64_t>::max();  ///< Of the requests sent.
    std::uint64_t highest_seq = 0;
    std::uint32_t most_credits = 0;  ///< In use on one interface at one time.
    Bytes placed;                    ///< Written to sinks.

    [[nodiscard]] std::uint64_t sent(Kind kind) const { return sent_by_kind[static_cast<std::size_t>(kind)]; }
    [[nodiscard]] std::uint64_t sent() const;
};

/// Catches messages of one kind that a host sends. To the sender, they look sent.
class Trap {
public:
    static constexpr unsigned all = std::numeric_limits<unsigned>::max();

    enum class Way : std::uint8_t { loses, delays, repeats };

    Trap(Kind kind, unsigned count, Way way) : kind_{kind}, left_{count}, way_{way} {}

    [[nodiscard]] unsigned caught() const { return caught_; }
    /// Catches no more. What it kept goes to whoever listens at its address now.
    void release();
    /// Gives `to` the first header that it has kept, as if `from` had sent it there.
    void pass_off(const Port& from, const Port& to) const;

    void consider(Frame& frame, Kind kind);
    void keep(Port& destination, std::shared_ptr<Frame> frame);

private:
    Kind kind_;
    unsigned left_;
    Way way_;
    bool is_released_ = false;
    unsigned caught_ = 0;
    std::vector<std::pair<Port*, std::shared_ptr<Frame>>> kept_;
};

class Driver {
public:
    Driver(Network& network, std::vector<Port*> ports, const DriverSpec& spec, std::function<void()> wake);
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;

    /// From table(), which is what a wrapper is offered.
    [[nodiscard]] static Driver& of(const ry_lnd& table) { return *static_cast<const Table&>(table).driver; }
    /// Null if the host has no such interface.
    [[nodiscard]] Port* find_port(std::string_view name) const;

    [[nodiscard]] const ry_lnd* table() const { return &table_; }
    [[nodiscard]] const DriverSpec& spec() const { return spec_; }
    [[nodiscard]] DriverStatistics& statistics() { return statistics_; }
    [[nodiscard]] const DriverStatistics& statistics() const { return statistics_; }
    [[nodiscard]] Network& network() const { return network_; }
    [[nodiscard]] const std::vector<Port*>& ports() const { return ports_; }

    Trap& add_trap(Trap trap) { return traps_.emplace_back(std::move(trap)); }
    /// Loses this share of the messages, as a router short of buffers would.
    void set_loss_percent(unsigned percent) { loss_percent_ = percent; }
    /// Releases all traps, and loses no more.
    void end_mischief();

    /// Whether any message that it holds reaches into `memory`.
    [[nodiscard]] bool touches(std::span<const std::byte> memory) const;
    /// Messages, unanswered arrivals and regions.
    [[nodiscard]] std::size_t holdings() const;
    [[nodiscard]] bool awaits_a_silent_host() const;

    /// The process is dead. Whatever the engine does until its interfaces are shut down reaches nobody.
    void sever();
    /// A dead process is cleared away on a clock of its own, while the world stands still.
    void pass_time_alone(Duration time) { time_alone_ += time; }
    [[nodiscard]] TimePoint now() const { return network_.world().now() + time_alone_; }

    // For its interfaces.
    void wake() const { wake_(); }
    void note_sent(Frame& frame);
    void forget(const Interface& interface);

private:
    struct Table : ry_lnd {
        Driver* driver = nullptr;
    };

    static ry_status startup(const ry_lnd* self, const ry_host* host, const ry_start* start, ry_ni** ni,
                             ry_error* error);

    Table table_{};
    Network& network_;
    std::vector<Port*> ports_;
    DriverSpec spec_;
    std::function<void()> wake_;
    std::vector<Interface*> interfaces_;
    DriverStatistics statistics_;
    std::deque<Trap> traps_;
    unsigned loss_percent_ = 0;
    Duration time_alone_{};
};

}  // namespace railyard::sim

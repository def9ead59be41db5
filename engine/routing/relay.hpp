// One message in a router: read whole into a buffer, then sent on.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/paths/path.hpp"

namespace railyard::engine {

struct Core;
struct Route;
class Relay;
struct Outgoing;

struct Waiting;
struct InLine;

/// The messages that wait for one pool's buffers and one destination, oldest first.
using Line = List<Waiting, InLine>;

/// What a router can tell of a message from its header.
struct Cargo {
    /// Without `extensions`, every message is plain to it.
    [[nodiscard]] static Cargo of(const ry_header& header, bool extensions);

    std::uint8_t pool = 0;
    bool is_repeatable = false;  ///< Its ends are Railyard nodes, which send it again if it is lost.
    bool is_control = false;     ///< It takes no credit, and passes bulk data.
};

/// A message that has no buffer yet. It stays in the driver, and so pushes back on its sender.
struct Waiting : Link<>, Link<InLine> {
    Interface& interface;
    ry_arrival arrival;
    Cargo cargo;
    TimePoint since;
    std::uint64_t number;  ///< In order of arrival.
    Line& line;
};

/// What one sending NID, or one destination, has in the router.
struct Account {
    std::array<std::uint32_t, 3> buffers{};  ///< Of each pool.
    std::uint32_t credits = 0;               ///< Those of the buffers that do not hold control.
    Bytes bytes;

    // Of a destination.
    List<Relay, Outgoing> outgoing;  ///< Those that are whole, oldest first.
    std::array<Line, 3> lines;       ///< For each pool.
    Duration pace{};                 ///< How long the last large one seemed stuck, and then left after all.

    // Of a sender.
    TimePoint strangers_since = long_ago;
    std::uint32_t strangers = 0;  ///< Destinations that the router had never heard of.

    [[nodiscard]] bool is_empty() const {
        return buffers == decltype(buffers){} && std::ranges::all_of(lines, &Line::empty);
    }
};

/// Its Link<Queued> is its place among all the router's relays.
class Relay final : public TransitOwner, public Link<>, public Link<Outgoing> {
public:
    Relay(Core& core, const ry_arrival& arrival, Cargo its_cargo, const ry_segment& its_buffer,
          Account& of_sender, Account& of_destination);

    /// It may have ended by the time that this returns.
    ry_verdict start(Path& last_hop, const ry_arrival& arrival);
    /// It ends once the driver has let go.
    void give_up(const char* cause);
    /// Asks the driver whether its link moves. Not from inside a driver's call.
    void watch();
    /// For how long it had not, when last asked.
    [[nodiscard]] Duration stall() const { return stall_; }
    /// Taking it from the driver could at worst close a link that may be closed.
    [[nodiscard]] bool is_safe_to_give_up();

    /// The next hop's host does not answer. Blame alone would miss a NID that its peer has left.
    [[nodiscard]] bool is_cut_off() { return is_unanswered_ || path().is_blamed(); }
    [[nodiscard]] bool is_whole() const { return is_listed<Outgoing>(*this); }
    [[nodiscard]] const Path& path() { return copies().front().path; }

    const ry_header header;
    const ry_process from;
    const Cargo cargo;
    const ry_segment buffer;
    const TimePoint came_at;
    Account& sender;
    Account& destination;

private:
    void released(const Transit& transit, ry_outcome outcome, Bytes fetched) override;
    void has_arrived();
    void send();
    void trace(Route& route, Path& path);
    [[nodiscard]] ry_buffer payload() const { return {&buffer, 0, header.payload_length}; }

    Core& core_;
    std::uint8_t attempts_ = 0;
    bool is_unanswered_ = false;
    const char* given_up_for_ = nullptr;
    std::uint64_t moved_bytes_ = 0;
    TimePoint moved_at_ = never;
    Duration stall_{};
};

/// What a message counts for in a queue.
[[nodiscard]] inline Bytes queue_weight(const ry_header& header) {
    return Bytes{header.payload_length} + 96_B;
}

}  // namespace railyard::engine

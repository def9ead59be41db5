// Snapshots of a node, for people and for monitoring.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "railyard/abi.hpp"
#include "railyard/address.hpp"
#include "railyard/fault.hpp"
#include "railyard/units.hpp"

namespace railyard {

enum class InterfaceState : std::uint8_t { absent, no_address, down, up, drained };

enum class PathState : std::uint8_t {
    unproved,  ///< Not tried yet, or not lately. It is probed when there is work.
    up,
    suspect,  ///< It gets no work until it has answered probes for a while.
    down,     ///< The same, and its connections were closed.
};

[[nodiscard]] RAILYARD_API std::string_view describe(InterfaceState state);
[[nodiscard]] RAILYARD_API std::string_view describe(PathState state);

struct InterfaceStatus {
    std::string name;
    Net net{};
    std::optional<Nid> nid{};
    InterfaceState state{};
    Rate speed{};  ///< Zero if unknown.
    Bytes sent{};  ///< Payload, copies included.
    Bytes received{};
    std::uint32_t credits_in_use = 0;
    std::uint32_t credit_limit = 0;  ///< Zero if there is none.
    std::uint32_t most_credits_in_use = 0;
    std::uint64_t messages_sent = 0;
    std::uint64_t messages_received = 0;
    Spare<4> spare{};
};

struct PathChange {
    TimePoint when{};
    PathState to{};
    std::string evidence{};
    Spare<2> spare{};
};

/// One local interface and one NID of a peer.
struct PathStatus {
    std::string interface;
    Nid remote{};
    PathState state{};
    Rate rate{};  ///< What it is believed to carry.
    Duration round_trip{};
    Bytes outstanding{};
    Bytes sent{};
    Bytes received{};
    std::vector<PathChange> changes{};  ///< The last few, oldest first.
    std::optional<Nid> gateway{};       ///< The next hop, if it is routed.
    std::string idle_because{};         ///< Why it gets no work now, for a person; empty if it may.
    std::optional<TimePoint> last_heard{};
    // Of the next hop's NID, as in InterfaceStatus.
    std::uint32_t credits_in_use = 0;
    std::uint32_t credit_limit = 0;
    std::uint32_t most_credits_in_use = 0;
    Spare<4> spare{};
};

struct PeerStatus {
    Address address;
    Incarnation incarnation = Incarnation::any;
    bool exactly_once = false;  ///< It is a Railyard node, and the handshake is done.
    std::uint32_t pending_operations = 0;
    std::vector<PathStatus> paths{};
    /// While no path is up: the latest failure of each, for a person.
    std::string trouble{};
    /// No path is up, and some NID has refused connections for a second: most likely the peer has ended. Its
    /// operations fail only once all its NIDs have.
    bool is_refusing = false;
    bool is_gateway = false;  ///< A route names it.
    bool multi_rail = true;
    Spare<4> spare{};
};

struct RouteStatus {
    Net net{};
    PeerId gateway{};
    std::optional<std::uint8_t> hops{};
    std::uint32_t priority = 0;
    PathState state{};      ///< Never suspect.
    std::string trouble{};  ///< Why it is not up, for a person.
    Spare<2> spare{};
};

struct BufferPoolStatus {
    Bytes buffer_size{};
    std::uint32_t buffers = 0;  ///< The limit. Memory is taken only as they are needed.
    std::uint32_t in_use = 0;
    std::uint32_t most_in_use = 0;
    Spare<2> spare{};
};

struct RouterStatus {
    bool forwarding = false;
    BufferPoolStatus tiny{};
    BufferPoolStatus small{};
    BufferPoolStatus large{};
    std::uint32_t waiting = 0;  ///< Messages that are left unread, for want of a buffer or a credit.
    std::uint64_t messages_forwarded = 0;
    Bytes bytes_forwarded{};
    std::uint64_t messages_dropped = 0;  ///< These count in Counters too.
    Spare<4> spare{};
};

struct Counters {
    std::uint64_t messages_sent = 0;
    std::uint64_t messages_received = 0;
    std::uint64_t messages_dropped = 0;    ///< Ignored: invalid, stray, or a kernel's with no match.
    std::uint64_t copies_sent = 0;         ///< Requests sent once more, on another path or the same.
    std::uint64_t duplicates_dropped = 0;  ///< Copies that arrived after or beside the first.
    std::uint64_t deferred = 0;            ///< Peers' requests that had to wait for a buffer or for room.
    std::uint64_t fences = 0;
    std::uint64_t probes_sent = 0;
    std::uint64_t paths_blamed = 0;  ///< Times that a path in use became suspect or down.
    Spare<8> spare{};
};

struct NodeStatus {
    std::vector<InterfaceStatus> interfaces;
    std::vector<PeerStatus> peers;
    Counters counters;
    std::vector<RouteStatus> routes{};  ///< By net, the best first.
    RouterStatus router{};
    std::vector<Fault> faults{};  ///< One for each interface that it is on.
    Spare<8> spare{};
};

/// What a driver shows of one interface, in its own terms.
struct DriverReport {
    struct Fact {
        std::string name;
        std::variant<std::int64_t, bool, std::string> value;
    };
    struct Row {
        std::string kind;  ///< Such as "slave". Each plugin's page lists its kinds and their facts.
        std::vector<Fact> facts{};
    };

    std::string interface;
    Net net{};
    std::vector<Row> rows{};
    Spare<2> spare{};
};

/// A peer's answer to a ping.
struct PingReply {
    Address address;        ///< Its PID and all its NIDs, the primary first.
    std::vector<Nid> down;  ///< Those that it says are down.
    Incarnation incarnation = Incarnation::any;
    bool multi_rail = false;
    bool router = false;
    Duration round_trip{};  ///< Includes connecting, the first time.
    Spare<2> spare{};
};

}  // namespace railyard

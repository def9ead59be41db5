// Portals as the protocol sees it: calls that never block, and events.
#pragma once

#include <cstdint>
#include <optional>

#include "platform/slots.hpp"
#include "railyard/lnd.h"

namespace railyard::ptl4 {

using platform::SlotKey;

struct PortalsId {
    std::uint32_t nid = 0;
    std::uint32_t pid = 0;

    [[nodiscard]] std::uint64_t number() const { return std::uint64_t{nid} << 32U | pid; }
};

struct Call {
    enum class Kind : std::uint8_t {
        send,           ///< A message, from its buffer.
        expose_source,  ///< To `peer` alone, under the transfer's key as the cookie.
        expose_sink,
        push,  ///< To or from what `peer` has exposed under `cookie`.
        pull,
        release,  ///< A transfer's entry or descriptor.
        post_buffer,
        enable,
    };

    Kind kind{};
    SlotKey key = 0;  ///< Of the message or transfer; or the number of a receive buffer.
    PortalsId peer{};
    std::uint32_t length = 0;
    std::uint64_t cookie = 0;
};

enum class Verdict : std::uint8_t {
    done,
    refused,       ///< It was not carried out.
    flow_stopped,  ///< The same, because flow control has closed the portal.
    unknown,
};

struct Event {
    enum class Kind : std::uint8_t {
        // Of a message or a transfer:
        sent,
        answered,  ///< The ACK of a put, or the reply to a get.
        failed,    ///< It did not start, and nothing follows.
        // Of a transfer:
        exposed,
        reached,  ///< The peer has read or written what was exposed.
        released,
        in_use,  ///< It could not be released yet.
        // Of the interface:
        arrived,
        buffer_spent,
        flow_stopped,
        lost,    ///< The way to `peer`, with `error`. Only an extension tells this.
        broken,  ///< Events were dropped, or the library refuses to go on.
    };

    Kind kind{};
    bool is_transfer = false;
    Verdict verdict = Verdict::done;
    SlotKey key = 0;
    PortalsId peer{};
    const std::uint8_t* start = nullptr;  ///< Valid until its receive buffer is posted again.
    std::uint32_t length = 0;
    int error = 0;
};

class Library;

/// The two ways to drive a library: direct (soft_direct.cpp) and staged (staged.cpp).
class Adapter {
public:
    virtual ~Adapter() = default;

    [[nodiscard]] virtual Library& library() = 0;
    virtual void start(const Call& call) = 0;

    /// When it is readable, call progress() and then take all events.
    [[nodiscard]] virtual int descriptor() const = 0;
    virtual void progress() = 0;
    /// Whether there may be events although the descriptor is not readable.
    [[nodiscard]] virtual bool has_events() const = 0;
    [[nodiscard]] virtual std::optional<Event> next_event() = 0;

    /// Gives a transfer its memory, before its first call.
    virtual void lend(SlotKey transfer, const ry_buffer& buffer, bool is_source) = 0;
    /// Brings what a released transfer has received into its sink.
    virtual void collect(SlotKey transfer, const ry_buffer& sink) = 0;
    /// From now on the transfer leaves the user's memory alone. It goes on, and must still be released.
    virtual void reclaim(SlotKey transfer) = 0;

    /// The destructor is to wait for nothing.
    virtual void hurry() {}

    /// Ends all operations with a peer, which the peer notices. False if the library cannot.
    virtual bool abort(PortalsId peer) = 0;
    /// False if the library does not know them.
    [[nodiscard]] virtual bool query(PortalsId peer, ry_link_facts& facts) = 0;
};

}  // namespace railyard::ptl4

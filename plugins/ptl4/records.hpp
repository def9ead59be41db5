// What the driver keeps for the engine's messages, and for its own operations.
#pragma once

#include <new>
#include <vector>

#include "platform/list.hpp"
#include "plugins/ptl4/adapter.hpp"
#include "plugins/ptl4/codec.hpp"

namespace railyard::ptl4 {

class Peer;
/// The tag of a peer's lists of all its records of a kind.
struct OfPeer;

/// An engine's message, from send or recv until finalize. It lives in the message's scratch words.
struct Work : platform::Link<> {
    enum class Place : std::uint8_t { queue, outgoing, transfer, arrival };

    explicit Work(ry_msg& of) : msg{of} {}
    [[nodiscard]] static Work& take(ry_msg& msg) { return *new (msg.scratch) Work{msg}; }
    [[nodiscard]] static Work& of(ry_msg& msg) { return *std::launder(reinterpret_cast<Work*>(msg.scratch)); }

    [[nodiscard]] bool is_urgent() const { return (msg.flags & RY_MSG_PRIORITY) != 0; }

    ry_msg& msg;
    Peer* peer = nullptr;  ///< None once it only waits to be finalized.
    SlotKey holder = 0;    ///< The record that `place` names.
    Place place = Place::queue;
    Type type = Type::immediate;  ///< Of a send.
    bool is_in_flight = false;    ///< It counts against `credits`.
    ry_outcome outcome = RY_DONE;
    std::uint32_t fetched = 0;
};
static_assert(sizeof(Work) <= sizeof(ry_msg::scratch));

/// A put's two events come in either order.
struct Ending {
    /// Gives true once the operation is over.
    bool take(const Event& event) {
        if (event.kind != Event::Kind::answered) is_sent = true;
        if (event.kind != Event::Kind::sent) {
            is_answered = true;
            has_not_started = event.kind == Event::Kind::failed;
            verdict = event.verdict;
            length = event.length;
        }
        return is_sent && is_answered;
    }

    bool is_sent = false;
    bool is_answered = false;
    bool has_not_started = false;
    Verdict verdict = Verdict::unknown;
    std::uint32_t length = 0;
};

/// One of the driver's messages, until the peer's interface has taken it.
struct Outgoing : platform::Link<>, platform::Link<OfPeer> {
    SlotKey key = 0;
    Peer* peer = nullptr;
    Work* work = nullptr;       ///< Of an immediate that has not been fenced.
    std::uint64_t session = 0;  ///< Once that is over, only the buffer matters.
    Type type = Type::noop;
    std::uint32_t size = 0;
    Ending ending{};
};

/// Bulk data. With no work any more it is set aside, and waits for the library to let go.
struct Transfer : platform::Link<>, platform::Link<OfPeer> {
    enum class Stage : std::uint8_t { exposing, exposed, announced, moving, releasing, in_use };

    [[nodiscard]] bool is_exposure() const {
        return kind == Call::Kind::expose_source || kind == Call::Kind::expose_sink;
    }
    [[nodiscard]] bool is_source() const {
        return kind == Call::Kind::expose_source || kind == Call::Kind::push;
    }

    SlotKey key = 0;
    Peer* peer = nullptr;
    Work* work = nullptr;
    std::uint64_t session = 0;
    Call::Kind kind{};
    Stage stage{};
    std::uint32_t length = 0;  ///< Of its memory; from `releasing` on, of what moved.
    Ending ending{};
};

/// An LNet message that has come, until recv has answered it and that answer has started.
struct Arrival : platform::Link<>, platform::Link<OfPeer> {
    SlotKey key = 0;
    Peer* peer = nullptr;
    Work* work = nullptr;  ///< None in the queue of answers: send a NAK, for `reason`.
    Type type = Type::immediate;
    Reason reason = Reason::unwanted;
    bool takes_credit = false;
    std::uint32_t length = 0;
    std::uint64_t cookie = 0;
    const std::uint8_t* payload = nullptr;
    std::vector<std::uint8_t> copy;  ///< Of the payload, if recv comes later than parse.
};

}  // namespace railyard::ptl4

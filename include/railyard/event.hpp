// What a node tells its user.
#pragma once

#include <cstdint>

#include "railyard/abi.hpp"
#include "railyard/address.hpp"
#include "railyard/atomic.hpp"
#include "railyard/error.hpp"
#include "railyard/units.hpp"

namespace railyard {

/// A list of posted buffers at the target, 1 to 63. Portal 0 is LNet's own.
enum class Portal : std::uint8_t {};

/// Portals 50 to 63 are reserved for Railyard's own services, such as streams. Nothing refuses a program that
/// uses one, but the two may then take each other's messages.
inline constexpr Portal first_reserved_portal{50};

/// Names an operation or a posted buffer within its endpoint. Never reused.
enum class Ticket : std::uint64_t { none = 0 };

enum class EventKind : std::uint8_t {
    put_done,         ///< The final event of a put.
    get_done,         ///< The final event of a get.
    alarm,            ///< The final event of an alarm.
    put_received,     ///< A peer has written a range of a posted buffer.
    get_served,       ///< A peer has finished with a range of a posted buffer that it asked to read.
    unlinked,         ///< The final event of a posted buffer: it is used up (no error) or was cancelled.
    peer_ended,       ///< That incarnation of a Railyard peer is over. Every endpoint is told.
    atomic_done,      ///< The final event of an atomic.
    atomic_received,  ///< A peer has updated a word of a posted buffer.
};

enum class Outcome : std::uint8_t {
    done,             ///< Carried out, once.
    not_carried_out,  ///< It had no effect at the target and never will: safe to submit again.
    unknown,          ///< It may have been carried out, in whole or in part, or may yet be.
};

struct Event {
    EventKind kind{};
    Outcome outcome = Outcome::done;
    Errc error = Errc::none;  ///< Why the outcome is not `done`, or why the peer ended.
    Portal portal{};
    Ticket ticket = Ticket::none;
    std::uint64_t user = 0;  ///< The word given with the operation or the posted buffer.
    PeerId peer{};           ///< The other end, by its primary NID once that is known. Answer to this.
    std::uint64_t match_bits = 0;
    std::uint64_t header_data = 0;
    Bytes offset{};  ///< Where the range starts in the posted buffer; at the initiator, as it was asked.
    Bytes length{};  ///< Bytes moved: less than `requested` if the target truncated.
    Bytes requested{};
    AtomicValue old_value{};  ///< What the word held just before an atomic that is done, at either end.
    Spare<2> spare{};

    [[nodiscard]] bool ok() const { return outcome == Outcome::done; }
    /// Nothing more follows for this ticket, and its memory is the user's again.
    [[nodiscard]] bool is_final() const {
        return kind != EventKind::put_received && kind != EventKind::get_served &&
               kind != EventKind::atomic_received && kind != EventKind::peer_ended;
    }
};

}  // namespace railyard

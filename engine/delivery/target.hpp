// Carries out each of a Railyard peer's requests once, however many copies come and by whichever paths.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/delivery/delivery.hpp"
#include "engine/delivery/seq_ring.hpp"

namespace railyard::engine {

/// How many of a peer's deferred requests a target remembers.
inline constexpr std::size_t deferrals_kept = 64;

/// What is known of one of the peer's numbers.
struct Slot {
    Delivery* delivery = nullptr;  ///< While it is received or served.
    std::uint64_t value = 0;
    std::optional<wire::Status> result;
    bool is_seen = false;
    bool ended_plainly = false;  ///< Only then may `ack` and the bitmaps cover it.
    bool result_is_owed = false;
};

/// Its Link<Queued> is its place among the targets that have deferred something.
class Target : public Link<> {
public:
    explicit Target(Peer& peer) : peer_{peer} {}

    void start_at(wire::Seq first);
    /// The association is over: what is half done gets a failed event.
    void end_all(Errc reason);
    void release_memory() { slots_.release_memory_if_empty(); }

    ry_verdict request(Path& path, const ry_arrival& arrival, wire::KindWord word, const wire::Stamp& stamp);
    void raise_floor(wire::Seq floor);
    /// Tells the peer of up to `room` deferred requests that a new buffer would take. Gives the room left.
    std::uint64_t offer(const Entry& entry, std::uint64_t room);

    // From its deliveries.
    void carried_out(wire::Seq seq, PathId path, Bytes length, bool was_truncated, bool report_now);
    void given_up(wire::Seq seq, PathId path);

    [[nodiscard]] wire::Seq floor() const { return floor_; }
    [[nodiscard]] wire::Seq ack() const { return ack_; }
    /// The numbers for which more must be kept than `ack` says.
    [[nodiscard]] SeqRing<Slot>& slots() { return slots_; }
    /// The peer has seen the outcome of all that it asked.
    [[nodiscard]] bool is_settled() const { return floor_ == slots_.end(); }
    [[nodiscard]] bool holds_nothing() const { return slots_.empty() && transfers_.empty(); }

private:
    struct Incoming {
        Path& path;
        const ry_arrival& arrival;
        wire::KindWord word;
        wire::Seq seq;

        [[nodiscard]] bool report_now() const { return word.has(wire::KindWord::now); }
    };
    struct Deferred {
        wire::Seq seq;
        Demand demand;
    };

    ry_verdict again(const Incoming& incoming);
    ry_verdict put_or_get(const Incoming& incoming);
    ry_verdict open(const Incoming& incoming);
    ry_verdict slice(const Incoming& incoming);
    ry_verdict close(const Incoming& incoming);
    ry_verdict atomic(const Incoming& incoming);
    ry_verdict start(const Incoming& incoming, Delivery& delivery);
    /// On failure, the number has been ended with the reason.
    bool match(const Incoming& incoming, const Demand& demand, Claim& claim);
    [[nodiscard]] bool has_room_for_delivery() const;
    [[nodiscard]] Transfer* find_transfer(const ry_header& header);

    ry_verdict end_with(const Incoming& incoming, wire::Status status, std::uint64_t value = 0);
    void end_with(wire::Seq seq, PathId path, wire::Status status, std::uint64_t value);
    void detach_delivery(Slot& slot);
    void advance();

    Peer& peer_;
    SeqRing<Slot> slots_;
    wire::Seq floor_ = 0;
    wire::Seq ack_ = 0;
    std::uint32_t delivery_count_ = 0;
    List<Transfer> transfers_;
    std::vector<Deferred> deferred_;  ///< The last few, only to send RESUME.
};

}  // namespace railyard::engine

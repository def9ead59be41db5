// Discovery by ping and push, and the handshake that rides on them between Railyard nodes.
//
// The monitor decides when each path is probed; this decides what a probe is, and acts on the answers.
#pragma once

#include <optional>

#include "engine/paths/path.hpp"
#include "engine/peers/inquiry.hpp"
#include "wire/ping_buffer.hpp"

namespace railyard::engine {

class Handshake {
public:
    explicit Handshake(Peer& peer) : peer_{peer} {}

    /// Something new waits for an answer from the peer.
    void begin();
    void add(Inquiry& inquiry);
    /// What is known of the peer may be out of date: ping it for a while.
    void refresh();
    /// Our own NIDs or their states have changed: push until the peer has them.
    void announce();
    void settle_inquiries();
    void fail_inquiries(Errc reason);
    void hand_on_strays();
    void forget();
    /// Pushes nothing for as long as the peer's own handshake should take.
    void give_way();

    /// How often every path is to be probed, if it is waiting for anything.
    [[nodiscard]] std::optional<Duration> interval() const;
    /// It waits for more than the acknowledgement of an announcement.
    [[nodiscard]] bool is_urgent() const;
    [[nodiscard]] bool awaits_first_push() const { return awaits_first_push_; }
    void probe(Path& path);

    /// A ping, a push, or the answer to one. The path may be retired meanwhile.
    ry_verdict receive(Path& path, const ry_arrival& arrival);

private:
    ry_verdict pinged(Path& path, const ry_arrival& arrival);
    ry_verdict answered_by_another(Path& path, std::uint64_t nonce, const wire::PingBuffer& buffer);
    void ping_answered(Path& path, TimePoint sent, const wire::PingBuffer& buffer);
    void checked(Path& path, TimePoint sent, const wire::PingBuffer& buffer);
    void found_plain(Path& path, TimePoint sent, const wire::PingBuffer& buffer);
    /// Whether a plain peer and we take each other's NIDs for one node.
    [[nodiscard]] bool merges_with(const wire::PingBuffer& buffer) const;
    void adopt_plain(const Path& path, wire::PingBuffer buffer);
    void found_extended(Path& path, const wire::PingBuffer& buffer, const wire::Trailer& trailer);
    void push(Path& path);
    void push_answered(TimePoint sent, const ry_header& header);
    void pushed(Path& path, const ry_header& header, const std::optional<wire::PingBuffer>& buffer);
    void pushed_plainly(Path& path, const wire::PingBuffer& buffer);
    wire::Welcome welcome(Path& path, const wire::PingBuffer& buffer, const wire::Trailer& trailer);
    [[nodiscard]] bool wants_discovery() const;

    Peer& peer_;
    TimePoint last_adopted_ = long_ago;  ///< Of a plain peer's NIDs.
    List<Inquiry> inquiries_;
    TimePoint began_ = long_ago;
    TimePoint refresh_until_ = long_ago;
    TimePoint announced_ = never;  ///< When the push that is still owed became so.
    TimePoint last_push_ = long_ago;
    bool awaits_first_push_ = false;
};

/// Whether it is a ping, a push, or the answer to one of ours.
[[nodiscard]] bool is_for_handshake(const ry_header& header, std::uint64_t ping_cookie);

}  // namespace railyard::engine

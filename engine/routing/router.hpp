// Forwards other nodes' messages: who gets a buffer, who waits unread, and what is dropped.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "conf/resolve.hpp"
#include "engine/base/pool.hpp"
#include "engine/routing/buffer_pool.hpp"
#include "engine/routing/relay.hpp"

namespace railyard::engine {

class Router {
public:
    static constexpr Bytes small_buffer = 4_KiB;

    explicit Router(Core& core);

    /// Takes each net's `peer_buffer_credits` and `peer_timeout`.
    void configure(std::span<const conf::ResolvedNet> nets);
    /// Tells the peers. What they send before they have heard that it is off is still forwarded.
    void set_forwarding(bool is_on);
    [[nodiscard]] bool is_forwarding() const;

    /// A message for another node.
    ry_verdict receive(Interface& interface, const ry_arrival& arrival);
    /// Gives the buffers that have come free to messages that wait. Not from inside a driver's call.
    void admit_waiting();
    [[nodiscard]] bool has_room_to_give() const { return has_room_to_give_; }
    /// Destroys it. `failure` is null if it was sent.
    void finish(Relay& relay, const char* failure);

    // Shutting down.
    /// Drops what waits in that interface's driver, which is about to be shut down.
    void abandon(const Interface& interface);
    /// It holds nothing, and the peers have stopped sending.
    [[nodiscard]] bool is_drained() const;
    void stop();
    [[nodiscard]] bool has_stopped() const { return has_stopped_; }

    [[nodiscard]] RouterStatus status() const;

private:
    /// While messages wait, and while there is anything else to look after.
    static constexpr Duration quick_patrol = 25ms;
    static constexpr Duration slow_patrol = 1s;
    /// Up to here, empty accounts are kept for the next message.
    static constexpr std::size_t most_idle_accounts = 4096;
    static constexpr const char* takes_nothing = "there is no room, and that destination takes nothing";

    using Accounts = std::unordered_map<ry_process, Account, wire::ProcessHash, wire::ProcessEqual>;

    struct Terms {
        Net net;
        std::uint32_t credits = 8;
        bool is_strict = false;  ///< The user has set the credits, so no sender goes beyond them.
        Duration timeout = 180s;
    };

    [[nodiscard]] const Terms& terms_of(Net net) const;
    /// Why it cannot be forwarded at all, if so.
    [[nodiscard]] const char* objection_to(const ry_arrival& arrival);
    [[nodiscard]] bool is_entitled(const ry_arrival& arrival, Cargo cargo) const;
    [[nodiscard]] bool has_share_left(const Account& destination, std::size_t pool) const;
    [[nodiscard]] bool has_a_wanted_buffer() const;
    void serve(Line& line);
    ry_verdict admit(Path& last_hop, const ry_arrival& arrival, Cargo cargo);
    ry_verdict hold(Interface& interface, const ry_arrival& arrival, Cargo cargo);
    ry_verdict drop(const ry_header& header, const char* cause);
    void release(Waiting& waiting, bool is_skipped);
    void warn(const ry_header& header, const char* cause);

    // In router_patrol.cpp.
    void patrol();
    void tidy();
    void give_up_the_stuck(bool is_anybody_held_up);
    [[nodiscard]] Duration timeout_of(const ry_process& sender) const;
    [[nodiscard]] bool is_hopeless(const ry_arrival& arrival, Cargo cargo);

    Core& core_;
    std::vector<Terms> terms_;
    TimePoint forwards_until_ = long_ago;
    TimePoint last_arrival_ = long_ago;
    TimePoint last_tidied_ = long_ago;
    TimePoint last_warning_ = long_ago;
    bool has_stopped_ = false;
    bool has_room_to_give_ = false;

    std::array<BufferPool, 3> pools_;
    Accounts senders_;
    Accounts destinations_;
    Pool<Relay> relay_pool_;
    List<Relay> relays_;
    Pool<Waiting> waiting_pool_;
    List<Waiting> waiting_;
    std::uint64_t last_waiting_number_ = 0;
    std::map<std::uint64_t, Line*> lines_;        ///< Those with a message, by the number of their first.
    std::array<std::uint32_t, 3> waiting_for_{};  ///< For each pool.
    Timer patrol_timer_;

    std::uint64_t forwarded_ = 0;
    Bytes bytes_forwarded_;
    std::uint64_t dropped_ = 0;
};

}  // namespace railyard::engine

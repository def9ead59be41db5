// Another node, under all its NIDs.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/delivery/initiator.hpp"
#include "engine/delivery/reporter.hpp"
#include "engine/delivery/target.hpp"
#include "engine/paths/monitor.hpp"
#include "engine/paths/path_set.hpp"
#include "engine/peers/challenge.hpp"
#include "engine/peers/handshake.hpp"
#include "engine/peers/notices.hpp"
#include "engine/peers/trust.hpp"
#include "engine/routing/gateway.hpp"

namespace railyard::engine {

struct Known;

/// One that is no longer listed stays as a name: the user may go on addressing the peer by it.
struct PeerNid {
    Nid nid;
    bool is_configured = false;
    bool is_named = false;      ///< The user has addressed it, or discovery went by it.
    bool is_listed = false;     ///< The peer says that it has it.
    bool was_heard = false;     ///< By any path, even one that is gone.
    std::uint8_t position = 0;  ///< In the peer's ping buffer.
    /// Another peer that lists it, or as which it has answered. That one gets it once this one has ended.
    Incarnation claimant = Incarnation::any;
};

/// The state between two incarnations. Until it is open, it sends nothing stamped.
struct Association {
    wire::Trailer terms;  ///< The peer's: `mine` is its incarnation, and `tag` its tag once that is known.
    wire::Tag my_tag = wire::Tag::none;
    bool is_open = false;
    /// The peer has sent something stamped, so its side is open too. No request leaves before that.
    bool is_confirmed = false;
    TimePoint made_at{};
    TimePoint opened_at{};

    [[nodiscard]] bool exists() const { return my_tag != wire::Tag::none; }
};

/// Its Link<Queued> is its place among the peers that have something to do at the end of the turn.
class Peer : public Link<>, public Link<Known> {
public:
    Peer(Core& its_core, Pid its_pid, const Nid& first);
    Peer(const Peer&) = delete;
    Peer& operator=(const Peer&) = delete;
    ~Peer() = default;

    [[nodiscard]] PeerId id() const { return {primary, pid, association.terms.mine}; }
    /// Whether `name` means this peer.
    [[nodiscard]] bool answers_to(const PeerId& name) const;
    [[nodiscard]] PeerNid* find_nid(const Nid& nid);
    [[nodiscard]] const PeerNid* find_nid(const Nid& nid) const;
    [[nodiscard]] bool lists(const Nid& nid) const;
    [[nodiscard]] bool was_heard_at(const Nid& nid) const;
    [[nodiscard]] bool takes_requests_at(const Nid& nid) const;

    [[nodiscard]] bool is_discovered() const { return is_plain || association.exists(); }
    [[nodiscard]] bool is_extended() const { return association.is_open; }
    /// Requests may be sent.
    [[nodiscard]] bool is_established() const {
        return is_extended() || (is_plain && !handshake.awaits_first_push());
    }
    [[nodiscard]] bool takes_pushes() const {
        return !is_self && is_established() && (is_extended() || uses_all_nids);
    }
    [[nodiscard]] const wire::Trailer& terms() const { return association.terms; }
    /// How long the peer remembers us in silence.
    [[nodiscard]] Duration hold_time() const;
    /// Since it was last heard or given work.
    [[nodiscard]] Duration idleness() const;
    [[nodiscard]] std::uint32_t link_flags() const;

    void associate(const wire::Trailer& trailer);
    void open_association();
    /// There is word that the association is not the true one: challenge it if it is open, else end it.
    void contest();
    /// What cannot have arrived waits for the next association.
    void end_association(Errc reason) { end(reason, true); }
    /// All that waits for the peer fails.
    void has_ended(Errc reason);

    /// A message with a kind word.
    ry_verdict receive_stamped(Path& path, const ry_arrival& arrival, wire::KindWord word);
    void interface_changed(const Interface& interface, bool nids_changed);

    /// No route names it any more.
    void dismiss_gateway();
    /// It has left the table.
    void stop_expiring() { expiry_.cancel(); }

    /// Its paths are needed. They are folded again once it is idle.
    void unfold() {
        if (paths.is_folded()) [[unlikely]]
            unfold_paths();
    }
    void wake();
    /// Its share of the end of a turn.
    void serve();

    // Shutting down.
    [[nodiscard]] bool is_settled() const;
    void say_goodbye();

    Core& core;
    const Pid pid;
    Nid primary;
    std::vector<PeerNid> nids;
    std::uint32_t sequence = 0;  ///< Of the ping buffer that `nids` come from; 0 before discovery.
    bool is_self = false;
    bool is_plain = false;  ///< It is known to have no extensions.
    bool is_multi_rail = true;
    std::optional<Nid> known_as;  ///< Ours, by which a plain peer that knows only one called first.
    bool uses_all_nids = true;    ///< Both ends have multi-rail and discovery on.
    Clearance clearance;
    Association association;
    TimePoint last_heard = long_ago;
    TimePoint last_used;

    PathSet paths;
    Monitor monitor;
    Handshake handshake;
    Challenge challenge;
    Notices notices;
    Initiator initiator;
    Target target;
    Reporter reporter;
    std::unique_ptr<Gateway> gateway;  ///< While a route names it.

private:
    void end(Errc reason, bool may_move_on);
    void expire();
    void make_way_if_silent();
    void fold_if_idle();
    void unfold_paths();
    void control(Path& path, const ry_header& header, wire::KindWord word, const wire::Stamp& stamp,
                 wire::Seq ack);
    void reset_received(const Path& path, const ry_header& header);
    void send_reset(Path& path, wire::Tag tag);

    Timer expiry_;
    TimePoint unanswered_since_ = never;
    bool is_last_call_ = false;
};

}  // namespace railyard::engine

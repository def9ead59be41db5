// The ways to nets that the node is not on, and whether each works.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "conf/routes.hpp"
#include "engine/paths/path.hpp"
#include "engine/routing/gateway.hpp"

namespace railyard::engine {

struct Core;

struct Route : conf::Route {
    std::uint64_t serial = 0;  ///< The lower, the older.
    PathState state = PathState::unproved;
    std::string trouble{};   ///< Why it is not up, for a person.
    bool is_closed = false;  ///< It is known to lead nowhere. One that is merely down may be worth a try.
    TimePoint loops_until = long_ago;
    TimePoint last_traced = long_ago;
    std::optional<std::uint64_t> tracer{};  ///< The nonce of the one that is under way.
};

/// Changes take effect in review(), at the end of the turn.
class RouteTable {
public:
    explicit RouteTable(Core& core);

    /// Routes that were there before keep their state.
    void replace(std::span<const conf::Route> routes);

    [[nodiscard]] std::span<const Route> all() const { return routes_; }
    [[nodiscard]] std::span<Route> to(Net net);
    /// Nothing, if it is this node, or if the table of peers is full.
    [[nodiscard]] Gateway* gateway_of(const Route& route) const;
    /// How the site's rules rank the path to `remote` that begins with `hop`.
    [[nodiscard]] selection::Preference prefer(const Route& route, const Path& hop, const Nid& remote) const;
    /// Whether the peer at the end of `hop` may hand over a message of another's.
    [[nodiscard]] bool may_speak_for(const Path& hop, const PeerId& source);

    /// Whether it is a tracer of ours. If so, its route loops, and is closed.
    [[nodiscard]] bool take_back_tracer(const ry_header& header);
    /// There is news of some gateway's health.
    void review_soon() { is_review_due_ = true; }
    /// The NIDs of a gateway, or the paths to it, have changed.
    void reshape_soon() { is_review_due_ = is_reshaped_ = true; }
    [[nodiscard]] bool is_review_due() const { return is_review_due_; }
    void review();

private:
    void enlist_gateways();
    /// Says whether its state has changed.
    bool judge(Route& route);
    [[nodiscard]] std::string closure_of(const Route& route, const Gateway* gateway) const;
    void log_change(const Route& route, PathState from) const;

    Core& core_;
    std::vector<Route> routes_;  ///< By net, and shuffled within it, so that nodes spread over gateways.
    List<Gateway> gateways_;
    std::uint64_t last_serial_ = 0;
    bool is_review_due_ = false;
    bool is_reshaped_ = false;
    Timer loop_timer_;
};

}  // namespace railyard::engine

// The paths to one peer.
#pragma once

#include <memory>
#include <vector>

#include "engine/paths/path.hpp"
#include "selection/choice.hpp"

namespace railyard::engine {

/// The paths that are fit for work, as selection sees them. One for the node: it is only scratch space.
struct Candidates {
    std::vector<Path*> paths;
    std::vector<selection::PathView> views;
};

class PathSet {
public:
    explicit PathSet(Peer& peer) : peer_{peer} {}

    /// Brings the paths into line with the peer's NIDs, its kind and the node's interfaces.
    void rebuild();
    void retire_all();

    /// Finds or makes a path. The interface must have a NID.
    [[nodiscard]] Path& between(Interface& interface, const Nid& remote);
    [[nodiscard]] Path* find(const Interface& interface, const Nid& remote) const;
    [[nodiscard]] Path* find(PathId id) const;

    [[nodiscard]] auto begin() const { return paths_.begin(); }
    [[nodiscard]] auto end() const { return paths_.end(); }

    /// Valid until the next call on any peer.
    [[nodiscard]] const Candidates& candidates() const;
    [[nodiscard]] bool has_other_up(const Path& path) const;
    /// The path most likely to deliver a control message, if there is any.
    [[nodiscard]] Path* liveliest() const;

private:
    [[nodiscard]] Role role_of(const Interface& interface, const Nid& remote) const;
    /// Gives up to `most` of the pairs that are fit for it that role. Says how many.
    std::size_t assign(Role role, std::size_t most);
    void retire(std::unique_ptr<Path> path);

    Peer& peer_;
    std::vector<std::unique_ptr<Path>> paths_;
    std::uint32_t last_id_ = 0;
};

}  // namespace railyard::engine

// Finds out whether an open association still stands, when a stranger's word is that it does not.
#pragma once

#include <vector>

#include "engine/base/timer.hpp"
#include "railyard/address.hpp"

namespace railyard::engine {

class Peer;

/// While it is active, every path is probed and pinged. Mere silence ends nothing.
class Challenge {
public:
    explicit Challenge(Peer& peer);

    void begin();
    /// Another incarnation, or a plain node, has answered at one of the association's NIDs.
    void objection(const Nid& nid);
    /// The association's own incarnation has answered the probe that left at `sent`.
    void confirmed(TimePoint sent);
    void stop();

    [[nodiscard]] bool is_active() const { return timer_.is_set(); }

private:
    void expire();

    Peer& peer_;
    Timer timer_;
    TimePoint began_{};
    std::vector<Nid> objectors_;
};

}  // namespace railyard::engine

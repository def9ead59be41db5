// Tells a Railyard peer which of our interfaces are down, and hears the same from it.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/base/timer.hpp"
#include "railyard/lnd.h"

namespace railyard::engine {

class Peer;

class Notices {
public:
    explicit Notices(Peer& peer);

    /// An interface of ours has gone down or come up.
    void announce();
    void receive(const ry_header& header, std::uint16_t count);
    void reset();

private:
    void send();

    Peer& peer_;
    Timer timer_;
    std::uint16_t count_ = 0;
    std::uint8_t round_ = 0;
    std::optional<std::uint16_t> last_received_;
};

}  // namespace railyard::engine

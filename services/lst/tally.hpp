// What `lst stat` and `lst show_error` ask of a test node. The counts wrap, as on the wire.
#pragma once

#include <cstdint>

#include "railyard/units.hpp"

namespace railyard::lst {

struct Tally {
    std::uint32_t brw_errors = 0;  ///< These two start anew with each session.
    std::uint32_t ping_errors = 0;
    std::uint32_t rpc_errors = 0;
    std::uint32_t sent = 0;
    std::uint32_t received = 0;
    std::uint32_t dropped = 0;
    std::uint32_t expired = 0;
    Bytes fetched{};  ///< As a server.
    Bytes delivered{};
};

}  // namespace railyard::lst

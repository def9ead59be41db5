// The TCP connections and the LNet messages in a file of tests/captures.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "railyard/lnd.h"

namespace railyard::test {

using Octets = std::vector<std::uint8_t>;

struct Conversation {
    std::uint16_t caller_port = 0;
    Octets from_caller{};
    Octets from_listener{};
};

struct LnetMessage {
    ry_header header{};
    Octets payload{};
    int frame = 0;  ///< The one in which it ends, from 1.
};

/// In the order of their SYNs. The captures hold no lost or repeated segment.
[[nodiscard]] std::vector<Conversation> read_capture(const std::string& name);
/// In the order in which they end. For captures of socklnd version 3.
[[nodiscard]] std::vector<LnetMessage> read_messages(const std::string& name);

}  // namespace railyard::test

// The TCP connections in a file of tests/captures.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace railyard::test {

using Octets = std::vector<std::uint8_t>;

struct Conversation {
    std::uint16_t caller_port = 0;
    Octets from_caller{};
    Octets from_listener{};
};

/// In the order of their SYNs. The captures hold no lost or repeated segment.
[[nodiscard]] std::vector<Conversation> read_capture(const std::string& name);

}  // namespace railyard::test

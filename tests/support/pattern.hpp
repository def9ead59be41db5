// Bytes to send.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace railyard::test {

using Octets = std::vector<std::uint8_t>;

/// No two nearby stretches are alike.
[[nodiscard]] inline Octets pattern(std::size_t size, std::uint64_t seed = 1) {
    Octets bytes(size + 8);
    std::uint8_t* data = bytes.data();
    for (std::size_t at = 0; at < size; at += 8) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        std::memcpy(data + at, &seed, 8);
    }
    bytes.resize(size);
    return bytes;
}

}  // namespace railyard::test

// Numbers in byte strings. Callers check the bounds.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace railyard::wire {

/// The order of a sender's numbers, learnt from a magic number. Railyard itself always sends `little`.
using ByteOrder = std::endian;

template <std::unsigned_integral T>
[[nodiscard]] constexpr T swap_bytes(T value) {
    if constexpr (sizeof(T) == 8) return __builtin_bswap64(value);
    if constexpr (sizeof(T) == 4) return __builtin_bswap32(value);
    if constexpr (sizeof(T) == 2) return __builtin_bswap16(value);
    return value;
}

template <std::unsigned_integral T>
[[nodiscard]] T load(const std::uint8_t* at, ByteOrder order = ByteOrder::little) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return order == ByteOrder::native ? value : swap_bytes(value);
}

template <std::unsigned_integral T>
void store(std::uint8_t* at, T value, ByteOrder order = ByteOrder::little) {
    if (order != ByteOrder::native) value = swap_bytes(value);
    std::memcpy(at, &value, sizeof value);
}

}  // namespace railyard::wire

// The messages of the selftest. Released values never change.
#pragma once

#include <cstdint>

#include "railyard/event.hpp"
#include "services/support/random_id.hpp"

namespace railyard::selftest {

inline constexpr Portal portal{61};
static_assert(portal >= first_reserved_portal);
inline constexpr std::uint64_t version = 1;

enum class Message : std::uint8_t {
    bulk = 1,         ///< A PUT or a GET that the server merely allows.
    echo = 2,         ///< A PUT that the server answers.
    answer = 3,       ///< With the size, the header_data and the client of its echo.
    urgent_echo = 4,  ///< An echo whose answer is urgent.
};

/// `client` is at most support::id_mask.
[[nodiscard]] constexpr std::uint64_t match_bits(Message message, std::uint64_t client = 0) {
    return version << 56U | static_cast<std::uint64_t>(message) << support::id_bits | client;
}

}  // namespace railyard::selftest

// What an interface has asked of its adapter. It goes to the log when the interface stops.
#pragma once

#include <cstdint>

namespace railyard::o2ib {

struct Tally {
    std::uint64_t messages = 0;  ///< LNet's, sent.
    std::uint64_t noops = 0;
    std::uint64_t doorbells = 0;  ///< Calls of ibv_post_send.
    std::uint64_t work_requests = 0;
    std::uint64_t receive_posts = 0;
    std::uint64_t polls = 0;   ///< Those that found something.
    std::uint64_t sleeps = 0;  ///< Times that a completion queue was armed.
    std::uint64_t binds = 0;
    std::uint64_t registrations = 0;  ///< For single transfers.
    std::uint64_t copies = 0;         ///< Transfers that went through staging memory.
    std::uint64_t reads = 0;
};

}  // namespace railyard::o2ib

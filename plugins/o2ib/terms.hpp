// Fits queues to an adapter, and agrees on them with a peer.
#pragma once

#include <optional>

#include "plugins/o2ib/codec.hpp"
#include "plugins/o2ib/settings.hpp"

namespace railyard::o2ib {

/// The least that one work request moves before the next may begin, so that a slow link shows progress.
inline constexpr std::uint32_t shortest_stride = 32 * 1024;

struct DeviceLimits {
    unsigned work_requests = 0;  ///< In one queue.
    unsigned completions = 0;
    unsigned scatter_entries = 0;
    unsigned reads = 0;
    unsigned shared_receives = 0;
};

/// The most that a connection of this interface will use.
struct Shape {
    Terms terms{};
    unsigned send_queue = 0;
    unsigned scatter_entries = 0;
    unsigned reads = 0;
    unsigned shared_receives = 0;
};

/// No transfer takes more work requests than this, the send that ends it included.
[[nodiscard]] constexpr unsigned longest_chain(unsigned fragments, unsigned pieces, unsigned scatter_entries,
                                               unsigned strides) {
    return fragments + pieces / scatter_entries + strides + 1;
}

/// Nothing if the adapter is too small for one message of 1 MiB.
[[nodiscard]] std::optional<Shape> fit(const Settings& settings, const DeviceLimits& limits);

/// What an interface holds when a call comes.
struct QueuePairCount {
    std::size_t in_all = 0;
    std::size_t with_caller = 0;
};

/// The passive side: why a CONNREQ must be rejected, if so. A depth above ours is lowered instead.
[[nodiscard]] std::optional<Reason> objection_to(const Message& request, const End& self,
                                                 QueuePairCount held);
[[nodiscard]] Terms lesser(const Terms& a, const Terms& b);
/// The active side: whether a CONNACK's terms answer those asked for.
[[nodiscard]] bool is_within(const Terms& given, const Terms& asked);

/// What the next CONNREQ will say.
struct Proposal {
    Terms terms{};
    Stamp peer_stamp = Stamp::unknown;
};

enum class Retry : std::uint8_t { never, now, soon };

struct Rebuff {
    Retry retry = Retry::never;
    const char* cause = "";
};

/// Mends the proposal as far as the reject tells how.
[[nodiscard]] Rebuff learn_from(const Reject& reject, Proposal& proposal);

}  // namespace railyard::o2ib

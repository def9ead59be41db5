#include "plugins/o2ib/terms.hpp"

#include <algorithm>

#include "plugins/o2ib/credits.hpp"

namespace railyard::o2ib {
namespace {

/// With less, a kernel's high-water mark can come to 0, and it then sends NOOPs without end.
constexpr std::uint16_t least_depth = 2;
/// A bind and a request, or a write and its DONE; twice over, so that the queue is refilled while it drains.
constexpr unsigned requests_per_send = 4;
constexpr std::size_t most_queue_pairs = 32768;
/// Both ends' `conns_per_peer` and priority lanes.
constexpr std::size_t most_with_a_peer = 256;

Rebuff lower(std::uint16_t& ours, std::uint16_t theirs, std::uint16_t least, const char* cause) {
    if (theirs < least || theirs >= ours) return {Retry::never, cause};
    ours = theirs;
    return {Retry::now, cause};
}

}  // namespace

std::optional<Shape> fit(const Settings& settings, const DeviceLimits& limits) {
    Shape shape;
    shape.scatter_entries = std::min(settings.wrq_sge, limits.scatter_entries);
    if (shape.scatter_entries == 0) return std::nullopt;
    const unsigned queue = std::min(limits.work_requests, limits.completions / 4);
    const unsigned overhead =
        longest_chain(0, RY_MAX_SEGMENTS, shape.scatter_entries, RY_MTU_BYTES / shortest_stride);
    if (queue <= overhead) return std::nullopt;

    shape.terms.depth = static_cast<std::uint16_t>(std::min(settings.peer_credits, (queue - most_noops) / 2));
    shape.terms.fragments = static_cast<std::uint16_t>(std::min<unsigned>(most_fragments, queue - overhead));
    shape.send_queue =
        std::min(queue, overhead + shape.terms.fragments + requests_per_send * settings.concurrent_sends);
    shape.reads = std::min(settings.rdma_reads, limits.reads);
    shape.shared_receives =
        std::min({settings.shared_receives, limits.shared_receives, limits.completions / 2});
    return shape;
}

std::optional<Reason> objection_to(const Message& request, const End& self, QueuePairCount held) {
    if (request.type != Type::connect || request.to.nid != self.nid) return Reason::fatal;
    if (request.from.nid >> 32U != self.nid >> 32U) return Reason::fatal;
    if (request.to.stamp != Stamp::unknown && request.to.stamp != self.stamp) return Reason::stale;
    if (request.terms.depth < least_depth) return Reason::depth;
    if (request.terms.fragments == 0) return Reason::fragments;
    if (request.terms.message_size > message_bytes) return Reason::fatal;
    if (held.in_all >= most_queue_pairs || held.with_caller >= most_with_a_peer) return Reason::no_resources;
    return std::nullopt;
}

Terms lesser(const Terms& a, const Terms& b) {
    return {std::min(a.depth, b.depth), std::min(a.fragments, b.fragments)};
}

bool is_within(const Terms& given, const Terms& asked) {
    return given.depth >= least_depth && given.depth <= asked.depth && given.fragments > 0 &&
           given.fragments <= asked.fragments && given.message_size <= message_bytes;
}

Rebuff learn_from(const Reject& reject, Proposal& proposal) {
    if (reject.version != protocol_version)
        return {Retry::never, "the peer speaks a version of o2iblnd other than 0x12"};
    proposal.peer_stamp = reject.stamp;
    switch (reject.reason) {
        case Reason::race: return {Retry::soon, "the peer insists on its own call, which never comes"};
        case Reason::early: return {Retry::soon, "the peer's interface is still starting"};
        case Reason::stale: return {Retry::now, "the peer keeps calling our connection stale"};
        case Reason::depth:
            return lower(proposal.terms.depth, reject.terms.depth, least_depth,
                         "the peer takes no queue depth that we can offer");
        case Reason::fragments:
            return lower(proposal.terms.fragments, reject.terms.fragments, 1,
                         "the peer takes no fragment count that we can offer");
        case Reason::no_resources: return {Retry::never, "the peer has no resources for a connection"};
        case Reason::incompatible: return {Retry::never, "the peer calls our version incompatible"};
        case Reason::bad_service: return {Retry::never, "the peer has no such service"};
        case Reason::fatal:
            return {Retry::never,
                    "the peer rejects the call: it has no such NID, or wants a privileged port"};
    }
    return {Retry::never, "the peer rejects the call for an unknown reason"};
}

}  // namespace railyard::o2ib

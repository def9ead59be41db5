#include "cluster/schedule.hpp"

#include <algorithm>

namespace railyard::cluster {
namespace {

// A round-robin tournament. An odd number of hosts sit on a circle, and in each pairing those face each
// other whose places add up to the same. The one that faces itself meets the host left over, if there is one.

std::size_t circle_of(std::size_t hosts) { return hosts % 2 == 0 ? hosts - 1 : hosts; }

std::optional<std::size_t> partner(std::size_t hosts, std::size_t pairing, std::size_t host) {
    const std::size_t circle = circle_of(hosts);
    if (host == circle) return pairing;
    if (host != pairing) return (2 * pairing + circle - host) % circle;
    return circle < hosts ? std::optional{circle} : std::nullopt;
}

}  // namespace

std::size_t Schedule::rounds() const {
    if (pattern_ == Pattern::fan_in) return 1;
    const std::size_t for_two_partners = 2 + hosts_ % 2;  // An odd host sits one pairing out.
    return 2 * std::min(circle_of(hosts_), pattern_ == Pattern::pairs ? for_two_partners : hosts_);
}

std::optional<std::size_t> Schedule::target(std::size_t round, std::size_t host) const {
    if (pattern_ == Pattern::fan_in) return host == 0 ? std::nullopt : std::optional<std::size_t>{0};
    const auto other = partner(hosts_, round / 2, host);
    return other && (host < *other) == (round % 2 == 0) ? other : std::nullopt;
}

}  // namespace railyard::cluster

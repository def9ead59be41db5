#include "drill/run/record.hpp"

#include <algorithm>

namespace railyard::drill {
namespace {

Traffic total_in(const Sample& sample, const std::vector<std::size_t>& ports) {
    Traffic total;
    for (const std::size_t port : ports) {
        total.sent += sample.ports[port].sent;
        total.received += sample.ports[port].received;
    }
    return total;
}

/// Between two samples, as if the rate were steady.
Traffic total_at(const std::vector<Sample>& samples, const std::vector<std::size_t>& ports, TimePoint time) {
    const auto next = std::ranges::upper_bound(samples, time, {}, &Sample::when);
    if (next == samples.begin()) return {};
    const Sample& last = *std::prev(next);
    const Traffic before = total_in(last, ports);
    if (next == samples.end()) return before;
    const Traffic after = total_in(*next, ports);
    const auto between = [&](Bytes a, Bytes b) {
        return std::min(b, a + Rate::of(b - a, next->when - last.when) * (time - last.when));
    };
    return {between(before.sent, after.sent), between(before.received, after.received)};
}

}  // namespace

TimePoint Record::time_of(std::size_t mark) const {
    if (mark < passages.size()) return passages[mark].reached;
    return samples.empty() ? zero() : std::max(zero(), samples.back().when);
}

Traffic Record::traffic(const std::vector<std::size_t>& ports, TimePoint from, TimePoint until) const {
    const Traffic before = total_at(samples, ports, from);
    const Traffic after = total_at(samples, ports, std::max(from, until));
    return {after.sent - before.sent, after.received - before.received};
}

Bytes Record::carried(const std::vector<std::size_t>& ports, TimePoint from, TimePoint until) const {
    const Traffic both = traffic(ports, from, until);
    return std::max(both.sent, both.received);
}

std::optional<TimePoint> Record::time_to_carry(const std::vector<std::size_t>& ports, TimePoint from,
                                               Bytes size) const {
    const auto enough = std::ranges::partition_point(
        samples, [&](const Sample& sample) { return carried(ports, from, sample.when) < size; });
    return enough == samples.end() ? std::nullopt : std::optional{enough->when};
}

Bytes Record::arrived(const std::vector<std::size_t>& workloads, TimePoint from, TimePoint until) const {
    Bytes total;
    for (const std::size_t workload : workloads) total += ledgers[workload].arrived_between(from, until);
    return total;
}

}  // namespace railyard::drill

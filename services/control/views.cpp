#include "services/control/views.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "services/control/metrics.hpp"
#include "services/support/measures.hpp"

namespace railyard::control {
namespace {

/// Such as 2026-03-01T14:05:09.123+01:00, in the host's time zone.
std::string wall_time(Duration ago) {
    const auto when = std::chrono::system_clock::now() - ago;
    const std::time_t whole = std::chrono::system_clock::to_time_t(when);
    std::tm local{};
    ::localtime_r(&whole, &local);
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%FT%T", &local);
    const long offset = std::abs(local.tm_gmtoff) / 60;
    return fmt::format("{}.{:03}{}{:02}:{:02}", text.data(), when.time_since_epoch() / 1ms % 1000,
                       local.tm_gmtoff < 0 ? '-' : '+', offset / 60, offset % 60);
}

Json::Object credits_view(std::uint32_t limit, std::uint32_t in_use, std::uint32_t most_in_use) {
    if (limit == 0) return {{"limit", Json{}}, {"in_use", in_use}, {"lowest", Json{}}};
    return {{"limit", limit}, {"in_use", in_use}, {"lowest", limit - std::min(limit, most_in_use)}};
}

class StatusView {
public:
    explicit StatusView(const Node& node)
        : types_{node.net_types()},
          status_{node.status()},
          reports_{node.driver_reports()},
          now_{node.now()} {}

    [[nodiscard]] Json::Object whole(const PeerFilter& filter) const {
        Json::List peers;
        for (const PeerStatus& peer : status_.peers) {
            if (filter.wants_any && (!filter.nid || std::ranges::count(peer.address.nids, *filter.nid) > 0))
                peers.emplace_back(of(peer));
        }
        return {{"clock_seconds", in_seconds(now_.time_since_epoch())},
                {"interfaces", all(status_.interfaces)},
                {"peer_count", status_.peers.size()},
                {"peers", std::move(peers)},
                {"routes", all(status_.routes)},
                {"faults", all(status_.faults)},
                {"counters", counters()},
                {"router_buffers", router_buffers()}};
    }

private:
    [[nodiscard]] Json text_of(const std::optional<Nid>& nid) const {
        return nid ? Json(nid->to_string(types_)) : Json{};
    }

    template <typename T>
    [[nodiscard]] Json::List all(const std::vector<T>& items) const {
        Json::List list;
        for (const T& item : items) list.emplace_back(of(item));
        return list;
    }

    [[nodiscard]] static Json::Object of(const DriverReport::Row& row) {
        Json::Object facts;
        for (const auto& fact : row.facts) facts.push_back({fact.name, fact.value});
        return {{"kind", row.kind}, {"facts", facts}};
    }

    [[nodiscard]] Json::Object of(const InterfaceStatus& interface) const {
        Json::Object paths;
        for (const auto& [state, count] : count_paths(status_, interface))
            paths.push_back({std::string{describe(state)}, count});
        const auto report = std::ranges::find_if(reports_, [&](const DriverReport& each) {
            return each.interface == interface.name && each.net == interface.net;
        });
        return {{"name", interface.name},
                {"net", interface.net.to_string(types_)},
                {"nid", text_of(interface.nid)},
                {"state", describe(interface.state)},
                {"speed_mbit_per_s", in_mbit_per_s(interface.speed)},
                {"sent_bytes", interface.sent.count()},
                {"received_bytes", interface.received.count()},
                {"messages_sent", interface.messages_sent},
                {"messages_received", interface.messages_received},
                {"credits", credits_view(interface.credit_limit, interface.credits_in_use,
                                         interface.most_credits_in_use)},
                {"paths", paths},
                {"driver", report == reports_.end() ? Json::List{} : all(report->rows)}};
    }

    [[nodiscard]] Json::Object of(const PathChange& change) const {
        return {{"time", wall_time(now_ - change.when)},
                {"seconds_ago", in_seconds(now_ - change.when)},
                {"state", describe(change.to)},
                {"evidence", change.evidence}};
    }

    [[nodiscard]] Json::Object of(const PathStatus& path) const {
        return {{"interface", path.interface},
                {"remote", text_of(path.remote)},
                {"gateway", text_of(path.gateway)},
                {"state", describe(path.state)},
                {"in_use", path.idle_because.empty()},
                {"idle_because", path.idle_because},
                {"mbit_per_s", in_mbit_per_s(path.rate)},
                {"round_trip_us", in_microseconds(path.round_trip)},
                {"heard_seconds_ago", path.last_heard ? Json(in_seconds(now_ - *path.last_heard)) : Json{}},
                {"outstanding_bytes", path.outstanding.count()},
                {"sent_bytes", path.sent.count()},
                {"received_bytes", path.received.count()},
                {"credits", credits_view(path.credit_limit, path.credits_in_use, path.most_credits_in_use)},
                {"changes", all(path.changes)}};
    }

    [[nodiscard]] Json::Object of(const PeerStatus& peer) const {
        Json::Object object = view(peer.address, types_);
        object.insert(object.end(), {{"exactly_once", peer.exactly_once},
                                     {"multi_rail", peer.multi_rail},
                                     {"gateway", peer.is_gateway},
                                     {"pending_operations", peer.pending_operations},
                                     {"trouble", peer.trouble},
                                     {"paths", all(peer.paths)}});
        return object;
    }

    [[nodiscard]] Json::Object of(const RouteStatus& route) const {
        return {{"net", route.net.to_string(types_)},
                {"gateway", route.gateway.to_string(types_)},
                {"hops", route.hops},
                {"priority", route.priority},
                {"state", describe(route.state)},
                {"trouble", route.trouble}};
    }

    [[nodiscard]] Json::Object of(const Fault& fault) const {
        return {{"kind", describe(fault.kind)},
                {"interface", fault.interface},
                {"nid", text_of(fault.peer)},
                {"percent", 100 * fault.share},
                {"delay_seconds", in_seconds(fault.delay)},
                {"seconds_left", in_seconds(fault.lasts)}};
    }

    [[nodiscard]] Json::Object counters() const {
        Json::Object object;
        for (const NamedCounter& counter : named_counters(status_))
            object.push_back({counter.name, counter.value});
        return object;
    }

    [[nodiscard]] Json::Object router_buffers() const {
        Json::Object object;
        for (const auto& [name, pool] : named_pools(status_.router))
            object.push_back({name, credits_view(pool.buffers, pool.in_use, pool.most_in_use)});
        return object;
    }

    NetTypes types_;
    NodeStatus status_;
    std::vector<DriverReport> reports_;
    TimePoint now_;
};

}  // namespace

Json::Object view(const Address& address, NetTypes types) {
    Json::List nids;
    for (const Nid& nid : address.nids) nids.emplace_back(nid.to_string(types));
    return {{"primary", nids.empty() ? Json{} : nids.front()},
            {"nids", nids},
            {"pid", static_cast<std::uint32_t>(address.pid)},
            {"address", address.to_string(types)}};
}

Json::Object view(const PingReply& reply, NetTypes types) {
    Json::List down;
    for (const Nid& nid : reply.down) down.emplace_back(nid.to_string(types));
    Json::Object object = view(reply.address, types);
    object.insert(object.end(), {{"down", down},
                                 {"multi_rail", reply.multi_rail},
                                 {"router", reply.router},
                                 {"round_trip_us", in_microseconds(reply.round_trip)}});
    return object;
}

Json::Object view(selftest::Kind kind, const selftest::Report& report) {
    Json::Object object{{"msgs_per_s", report.msgs_per_s}, {"mbit_per_s", report.mbit_per_s}};
    if (kind == selftest::Kind::latency)
        object = {{"p50_us", in_microseconds(report.p50)}, {"p99_us", in_microseconds(report.p99)}};
    object.insert(object.end(), {{"errors", report.errors},
                                 {"operations", report.operations},
                                 {"size", report.size.count()},
                                 {"concurrency", report.concurrency},
                                 {"seconds", in_seconds(report.elapsed)}});
    if (report.first_error) object.push_back({"first_error", report.first_error->cause});
    return object;
}

Json::Object view(const Node& node, const PeerFilter& filter) {
    Json::Object object = view(node.address(), node.net_types());
    std::ranges::move(StatusView{node}.whole(filter), std::back_inserter(object));
    return object;
}

}  // namespace railyard::control

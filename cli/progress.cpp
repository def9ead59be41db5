#include "cli/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/values.hpp"
#include "services/control/metrics.hpp"

namespace railyard::cli {
namespace {

/// What is wrong with the interface, or else the state of its best path to the peer.
std::string_view state_of(const InterfaceStatus& rail, const NodeStatus& status, const PeerId& peer) {
    if (rail.state != InterfaceState::up) return describe(rail.state);
    std::vector<PathState> states;
    for (const PeerStatus& known : status.peers) {
        if (known.address.pid != peer.pid || std::ranges::count(known.address.nids, peer.nid) == 0) continue;
        for (const PathStatus& path : known.paths) {
            if (control::leaves_by(path, rail)) states.push_back(path.state);
        }
    }
    for (const PathState state : {PathState::up, PathState::suspect, PathState::down, PathState::unproved}) {
        if (std::ranges::count(states, state) != 0) return describe(state);
    }
    return "no path";
}

std::string clock_time(Duration time) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time).count();
    return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

Progress::Progress(Context& context, const Stream& stream, Direction direction, std::optional<Bytes> total)
    : console_{context.console()},
      node_{context.node()},
      stream_{stream},
      direction_{direction},
      total_{total},
      peer_{stream.peer().to_string(node_.net_types())},
      last_{sample()},
      start_{last_.when} {}

Progress::~Progress() { console_.show_panel({}); }

void Progress::draw() {
    Sample now = sample();
    const std::vector<InterfaceStatus>& rails = now.status.interfaces;
    std::size_t name_width = 0;
    for (const InterfaceStatus& rail : rails) name_width = std::max(name_width, rail.name.size());

    std::vector<std::string> lines{headline(now)};
    for (const InterfaceStatus& rail : rails) {
        if (rail.net == Nid::loopback().net()) continue;
        const auto before = std::ranges::find_if(last_.status.interfaces, [&](const InterfaceStatus& old) {
            return old.name == rail.name && old.net == rail.net;
        });
        const Bytes carried = carried_by(rail);
        const Bytes lately =
            before == last_.status.interfaces.end() ? 0_B : carried - std::min(carried, carried_by(*before));
        lines.push_back(fmt::format("  {:<{}}  {:<10} {:>13} {:>11}  {}", rail.name, name_width,
                                    state_of(rail, now.status, stream_.peer()),
                                    show_rate(rate_of(lately, now.when - last_.when)), show_size(carried),
                                    rail.nid ? rail.nid->to_string(node_.net_types()) : ""));
    }
    console_.show_panel(std::move(lines));
    last_ = std::move(now);
}

Report Progress::summary(Bytes size) const {
    const Sample now = sample();
    const Duration elapsed = now.when - start_;
    const Rate rate = rate_of(size, elapsed);
    Json::List rails;
    for (const InterfaceStatus& rail : now.status.interfaces) {
        if (rail.net == Nid::loopback().net()) continue;
        rails.emplace_back(Json::Object{{"interface", rail.name},
                                        {"net", rail.net.to_string(node_.net_types())},
                                        {"bytes", carried_by(rail).count()}});
    }
    const bool sent = direction_ == Direction::sending;
    return {fmt::format("{} {} bytes {} {} in {:.2f} s, {}\n", sent ? "sent" : "received", size.count(),
                        sent ? "to" : "from", peer_, in_seconds(elapsed), show_rate(rate)),
            {{"bytes", size.count()},
             {"seconds", in_seconds(elapsed)},
             {"mbit_per_s", in_mbit_per_s(rate)},
             {"peer", peer_},
             {"rails", rails},
             {"paths_blamed", now.status.counters.paths_blamed}}};
}

Progress::Sample Progress::sample() const {
    const StreamProgress progress = stream_.progress();
    return {node_.now(), direction_ == Direction::sending ? progress.delivered : progress.read,
            node_.status()};
}

Bytes Progress::carried_by(const InterfaceStatus& rail) const {
    return direction_ == Direction::sending ? rail.sent : rail.received;
}

std::string Progress::headline(const Sample& now) const {
    std::string amount = show_size(now.moved);
    if (total_ && now.moved <= *total_) {
        const double share = static_cast<double>(now.moved.count()) / static_cast<double>(total_->count());
        amount += fmt::format(" of {} ({}%)", show_size(*total_), static_cast<int>(share * 100));
    }
    return fmt::format("{}  {}  {}  {} {}", clock_time(now.when - start_), amount,
                       show_rate(rate_of(now.moved - last_.moved, now.when - last_.when)),
                       direction_ == Direction::sending ? "to" : "from", peer_);
}

}  // namespace railyard::cli

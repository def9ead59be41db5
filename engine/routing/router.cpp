// How a message gets a buffer. What becomes of those that are stuck is in router_patrol.cpp.
#include "engine/routing/router.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "engine/core.hpp"

namespace railyard::engine {
namespace {

/// How long it goes on forwarding after it has said that it does not.
constexpr Duration forwarding_grace = 1s;
constexpr Duration drained_after = 20ms;
/// A sender's connection carries all its messages. So that those for a slow destination do not hold up the
/// rest, this much of them is read beyond the sender's credits, unless the user has set those.
constexpr Bytes destination_backlog = 16_MiB;
constexpr std::size_t most_waiting = 65536;
constexpr Duration drop_warning_interval = 10s;
/// Each costs a record in the table of peers, and some seconds of dialling.
constexpr std::uint32_t most_strangers_a_second = 256;
constexpr const char* not_believed =
    "its sender is refused, no route names its last hop as a gateway, or the table of peers is full";

std::optional<std::int64_t> tunable_of(const conf::ResolvedNet& net, std::string_view name) {
    for (const conf::Setting& setting : net.settings) {
        if (setting.declared->name == name) return setting.number;
    }
    return std::nullopt;
}

}  // namespace

Router::Router(Core& core)
    : core_{core},
      pools_{BufferPool{core.regions, {}, core.config.tiny_router_buffers},
             BufferPool{core.regions, small_buffer, core.config.small_router_buffers},
             BufferPool{core.regions, Bytes{RY_MTU_BYTES}, core.config.large_router_buffers}},
      patrol_timer_{core.timers, this, Calling<&Router::patrol>{}} {}

void Router::configure(std::span<const conf::ResolvedNet> nets) {
    terms_.clear();
    for (const conf::ResolvedNet& net : nets) {
        Terms& terms = terms_.emplace_back(Terms{net.net});
        auto credits = static_cast<std::uint32_t>(tunable_of(net, "peer_buffer_credits").value_or(0));
        if (credits == 0) credits = core_.config.peer_buffer_credits;
        terms.is_strict = credits != 0;
        if (credits == 0) credits = static_cast<std::uint32_t>(tunable_of(net, "peer_credits").value_or(0));
        if (credits != 0) terms.credits = credits;
        if (const auto seconds = tunable_of(net, "peer_timeout"))
            terms.timeout = *seconds == 0 ? Duration::max() : std::chrono::seconds{*seconds};
    }
    has_room_to_give_ = !waiting_.empty();
}

const Router::Terms& Router::terms_of(Net net) const {
    static constexpr Terms usual{};
    const auto found = std::ranges::find(terms_, net, &Terms::net);
    return found != terms_.end() ? *found : usual;
}

void Router::set_forwarding(bool is_on) {
    if (is_on == (forwards_until_ == never)) return;
    forwards_until_ = is_on ? never : core_.now + forwarding_grace;
    core_.self.set_routes(is_on);
    for (Peer& peer : core_.peers.all()) {
        peer.paths.refresh_flags();
        if (peer.takes_pushes()) peer.handshake.announce();
    }
}

bool Router::is_forwarding() const { return core_.now < forwards_until_; }

ry_verdict Router::receive(Interface& interface, const ry_arrival& arrival) {
    const ry_header& header = arrival.header;
    if (!is_forwarding()) {
        warn(header, "this node does not forward; set `forwarding = true` if it should");
        return core_.drop();
    }
    Path* const last_hop = core_.peers.last_hop_of(interface, arrival);
    if (last_hop == nullptr) return drop(header, not_believed);
    last_hop->peer->monitor.heard(*last_hop);
    core_.traffic.count_received(*last_hop, Bytes{header.payload_length});
    last_arrival_ = core_.now;
    if (!wire::ProcessEqual{}(header.src, arrival.from) && core_.routes.take_back_tracer(header))
        return RY_CONSUMED;
    if (const char* objection = objection_to(arrival)) return drop(header, objection);

    const Cargo cargo = Cargo::of(header, core_.config.extensions);
    if (!cargo.is_repeatable) last_hop->last_plain = core_.now;
    if (!is_entitled(arrival, cargo))
        return is_hopeless(arrival, cargo) ? drop(header, takes_nothing) : hold(interface, arrival, cargo);
    // Buffers that have come free in this turn are for those that have waited.
    if (!pools_[cargo.pool].has_one_ready() || (has_room_to_give_ && waiting_for_[cargo.pool] > 0)) {
        has_room_to_give_ = true;
        return hold(interface, arrival, cargo);
    }
    return admit(*last_hop, arrival, cargo);
}

const char* Router::objection_to(const ry_arrival& arrival) {
    const PeerId destination = wire::from_abi(arrival.header.dest);
    if (core_.trust.objection_to(destination.nid) != nullptr)
        return "its destination is not in `allow_peers`";
    const Net net = destination.nid.net();
    const Peer* const known = core_.peers.find(destination.nid, destination.pid);
    if (!core_.is_on(net)) {
        const bool has_way = !core_.routes.to(net).empty() || (known != nullptr && known->gateway != nullptr);
        return has_way ? nullptr : "this node is not on that net, and has no route to it";
    }
    if (known != nullptr) return nullptr;
    // The other half is kept for peers that call by themselves.
    if (core_.peers.count() >= core_.limits.peers / 2)
        return "the table of peers is half full, and has no such node";
    Account& sender = senders_[arrival.from];
    if (core_.now - sender.strangers_since >= 1s) {
        sender.strangers_since = core_.now;
        sender.strangers = 0;
    }
    return ++sender.strangers > most_strangers_a_second ? "its sender names too many unknown nodes" : nullptr;
}

/// As in a switch with shared memory, shares shrink as the pool fills, so some is always left for others:
/// one destination gets half of it at most, and one sender three quarters.
bool Router::is_entitled(const ry_arrival& arrival, Cargo cargo) const {
    const std::uint64_t free = pools_[cargo.pool].free();
    if (free == 0) return false;
    const auto destination = destinations_.find(arrival.header.dest);
    const bool is_known = destination != destinations_.end();
    if (is_known && !has_share_left(destination->second, cargo.pool)) return false;
    const auto sender = senders_.find(arrival.from);
    if (sender == senders_.end()) return true;
    if (sender->second.buffers[cargo.pool] >= 3 * free) return false;

    const Terms& terms = terms_of(wire::from_abi(arrival.from.nid).net());
    if (cargo.is_control || sender->second.credits < terms.credits) return true;
    return !terms.is_strict && (!is_known || destination->second.bytes < destination_backlog);
}

bool Router::has_share_left(const Account& destination, std::size_t pool) const {
    return destination.buffers[pool] < pools_[pool].free();
}

ry_verdict Router::admit(Path& last_hop, const ry_arrival& arrival, Cargo cargo) {
    Relay& relay = relay_pool_.make(core_, arrival, cargo, pools_[cargo.pool].take(), senders_[arrival.from],
                                    destinations_[arrival.header.dest]);
    relays_.push_back(relay);
    for (Account* account : {&relay.sender, &relay.destination}) {
        ++account->buffers[cargo.pool];
        if (!cargo.is_control) ++account->credits;
        account->bytes += queue_weight(relay.header);
    }
    patrol_timer_.set_by(core_.now + slow_patrol);
    return relay.start(last_hop, arrival);
}

void Router::finish(Relay& relay, const char* failure) {
    Account& destination = relay.destination;
    if (failure == nullptr) {
        ++forwarded_;
        bytes_forwarded_ += Bytes{relay.header.payload_length};
        if (&destination.outgoing.front() == &relay && Bytes{relay.header.payload_length} > small_buffer)
            destination.pace = relay.stall();
    } else {
        drop(relay.header, failure);
    }
    leave<Outgoing>(relay);
    pools_[relay.cargo.pool].give_back(relay.buffer);
    const auto credit = [&](Accounts& accounts, const ry_process& name, Account& account) {
        --account.buffers[relay.cargo.pool];
        if (!relay.cargo.is_control) --account.credits;
        account.bytes -= queue_weight(relay.header);
        if (accounts.size() > most_idle_accounts && account.is_empty()) accounts.erase(name);
    };
    credit(senders_, relay.from, relay.sender);
    credit(destinations_, relay.header.dest, destination);
    relay_pool_.destroy(relay);
    has_room_to_give_ = !waiting_.empty();
}

ry_verdict Router::hold(Interface& interface, const ry_arrival& arrival, Cargo cargo) {
    if (waiting_pool_.in_use() == most_waiting)
        return drop(arrival.header, "too many messages wait for buffers");
    Line& line = destinations_[arrival.header.dest].lines[cargo.pool];
    Waiting& waiting = waiting_pool_.make(
        Waiting{{}, {}, interface, arrival, cargo, core_.now, ++last_waiting_number_, line});
    waiting.arrival.payload = nullptr;
    waiting_.push_back(waiting);
    if (line.empty()) lines_.emplace(waiting.number, &line);
    line.push_back(waiting);
    ++waiting_for_[cargo.pool];
    patrol_timer_.set_by(core_.now + quick_patrol);
    return RY_WANTED;
}

bool Router::has_a_wanted_buffer() const {
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
        if (waiting_for_[pool] > 0 && pools_[pool].free() > 0) return true;
    }
    return false;
}

/// The line with the oldest message goes first, whatever its pool, since a sender's credits serve for all.
void Router::admit_waiting() {
    has_room_to_give_ = false;
    for (auto next = lines_.begin(); next != lines_.end() && has_a_wanted_buffer();) {
        const auto [number, line] = *next;
        serve(*line);
        next = lines_.upper_bound(number);
    }
}

void Router::serve(Line& line) {
    const std::size_t index = line.front().cargo.pool;
    const Account& destination = destinations_.at(line.front().arrival.header.dest);
    BufferPool& pool = pools_[index];
    for (auto next = line.begin(); next != line.end() && has_share_left(destination, index);) {
        Waiting& waiting = *next++;
        if (!is_entitled(waiting.arrival, waiting.cargo)) continue;
        if (const auto grown = pool.has_one_ready() ? Result<void>{} : pool.grow(); !grown)
            core_.log.write(LogLevel::warning, "cannot prepare router buffers: " + grown.error().to_string());
        if (!pool.has_one_ready()) return;
        Path* const last_hop = core_.peers.last_hop_of(waiting.interface, waiting.arrival);
        const ry_verdict verdict = last_hop != nullptr ? admit(*last_hop, waiting.arrival, waiting.cargo)
                                                       : drop(waiting.arrival.header, not_believed);
        release(waiting, verdict == RY_CONSUMED);
    }
}

void Router::release(Waiting& waiting, bool is_skipped) {
    if (is_skipped) waiting.interface.recv(waiting.arrival.token, nullptr);
    --waiting_for_[waiting.cargo.pool];
    Line& line = waiting.line;
    auto place = lines_.extract(line.front().number);
    waiting_pool_.destroy(waiting);
    if (line.empty()) return;
    place.key() = line.front().number;
    lines_.insert(std::move(place));
}

ry_verdict Router::drop(const ry_header& header, const char* cause) {
    warn(header, cause);
    ++dropped_;
    return core_.drop();
}

void Router::warn(const ry_header& header, const char* cause) {
    if (core_.now - last_warning_ < drop_warning_interval) return;
    last_warning_ = core_.now;
    core_.log.write(LogLevel::warning,
                    fmt::format("dropped a message from {} to {}: {}",
                                wire::from_abi(header.src).to_string(core_.net_types),
                                wire::from_abi(header.dest).to_string(core_.net_types), cause));
}

bool Router::is_drained() const {
    return relays_.empty() && waiting_.empty() && core_.now - last_arrival_ >= drained_after;
}

void Router::abandon(const Interface& interface) {
    visit_each(waiting_, [&](Waiting& waiting) {
        if (&waiting.interface != &interface) return;
        drop(waiting.arrival.header, "the interface that it came by has stopped");
        release(waiting, true);
    });
}

void Router::stop() {
    has_stopped_ = true;
    has_room_to_give_ = false;
    forwards_until_ = long_ago;
    for (const auto& interface : core_.interfaces) abandon(*interface);
}

RouterStatus Router::status() const {
    return {.forwarding = forwards_until_ == never,
            .tiny = pools_[0].status(),
            .small = pools_[1].status(),
            .large = pools_[2].status(),
            .waiting = static_cast<std::uint32_t>(waiting_pool_.in_use()),
            .messages_forwarded = forwarded_,
            .bytes_forwarded = bytes_forwarded_,
            .messages_dropped = dropped_};
}

}  // namespace railyard::engine

#include "plugins/o2ib/link.hpp"

#include <algorithm>

#include "wire/nid.hpp"

namespace railyard::o2ib {
namespace {

/// A kernel gives way in a race after 20.
constexpr unsigned most_rejects = 25;
constexpr Duration pause_after_reject = 20ms;

}  // namespace

Link::Link(Adapter& adapter, Connections& closed, const ry_process& peer)
    : adapter_{adapter},
      context_{adapter.context},
      closed_{closed},
      peer_{peer},
      proposal_{adapter.shape.terms} {}

std::string Link::name() const { return wire::from_abi(peer_).to_string(wire::assigned_net_types()); }

bool Link::is_sending() const { return std::ranges::any_of(connections_, &Connection::is_sending); }

void Link::begin() {
    stamp_ = stamp();
    is_started_ = true;
}

void Link::send(std::uint32_t flags, std::span<ry_msg* const> msgs) {
    if (std::exchange(flags_, flags) != flags) wake_at({});
    begin();
    for (ry_msg* msg : msgs) {
        Transfer& transfer = context_.transfers.make();
        transfer.is_ours = true;
        Context::attach(transfer, *msg);
        unassigned_.push_back(transfer);
    }
    deal();
    if (!unassigned_.empty()) wake_at({});
    each_connection([](Connection& connection) {
        if (connection.is_linked()) connection.flush();
    });
}

/// Hands messages to the connections in turn, once there is one.
void Link::deal() {
    while (!unassigned_.empty()) {
        Transfer& transfer = unassigned_.front();
        Connection* connection = transfer.is_priority() ? next_connection(Lane::priority) : nullptr;
        if (connection == nullptr) connection = next_connection(Lane::ordinary);
        if (connection == nullptr) return;
        connection->enqueue(transfer);
    }
}

Connection* Link::next_connection(Lane lane) {
    for (std::size_t step = 1; step <= connections_.size(); ++step) {
        const std::size_t index = (turn_ + step) % connections_.size();
        Connection& connection = *connections_[index];
        if (connection.lane() != lane || !connection.is_established()) continue;
        if (lane == Lane::ordinary) turn_ = index;
        return &connection;
    }
    return nullptr;
}

std::size_t Link::count(Lane lane) const {
    return static_cast<std::size_t>(std::ranges::count(connections_, lane, &Connection::lane));
}

Connection& Link::add(Lane lane) {
    return *connections_.emplace_back(std::make_unique<Connection>(*this, adapter_, lane));
}

void Link::wake_at(TimePoint time) {
    if (is_linked() && due <= time) return;
    unlink();
    due = time;
    adapter_.alarms.insert(*this);
}

void Link::ring() {
    each_connection([&](Connection& connection) { wake_at(connection.check()); });
    dial_if_needed();
}

void Link::dial_if_needed() {
    if (is_idle()) return;
    const bool may_dial = !has_flag(RY_LINK_NO_DIAL);
    if (count(Lane::ordinary) > 0) {
        const Connection* open = next_connection(Lane::ordinary);
        const bool wants_lane = context_.settings.has_priority_lane() && has_flag(RY_LINK_EXTENDED) &&
                                open != nullptr && is_railyard(open->peer_stamp()) &&
                                count(Lane::priority) == 0;
        if (wants_lane && may_dial && !std::exchange(has_asked_for_lane_, true))
            add(Lane::priority).dial(proposal_);
    } else if (unassigned_.empty() || !may_dial) {
        reset();
    } else if (!wire::fits_nid4(peer_.nid) || !context_.settings.port_of(peer_.pid)) {
        give_up({RY_SIDE_LOCAL, "o2ib reaches only IPv4 addresses, and PIDs up to 65535"});
    } else if (next_dial_ > context_.now) {
        wake_at(next_dial_);
    } else if (const auto clear =
                   peer_.pid == RY_LUSTRE_PID
                       ? keep_clear_of_kernel(adapter_.events, context_.self.nid, adapter_.own_port)
                       : Result<void>{};
               !clear) {
        give_up({RY_SIDE_LOCAL, clear.error().cause + ": " + clear.error().cure});
    } else {
        add(Lane::ordinary).dial(proposal_);
    }
}

/// A race needs no winner: both connections are kept.
void Link::accept(CmId id, const Message& request, unsigned reads) {
    begin();
    const bool is_priority = is_railyard(request.from.stamp) && (request.credits & priority_lane_flag) != 0;
    add(is_priority ? Lane::priority : Lane::ordinary).accept(std::move(id), request, reads);
}

void Link::established(Connection& connection) {
    close_other_incarnations(connection.peer_stamp());
    rejects_ = 0;
    proposal_.peer_stamp = connection.peer_stamp();
    deal();
    wake_at({});
    // The first connection has settled the terms for the others.
    if (!connection.is_ours() || connection.lane() != Lane::ordinary) return;
    for (std::size_t have = count(Lane::ordinary); have < context_.settings.conns_per_peer && !is_idle();
         ++have)
        add(Lane::ordinary).dial(proposal_);
}

void Link::close_other_incarnations(Stamp current) {
    each_connection([&](Connection& connection) {
        if (connection.is_established() && connection.peer_stamp() != current)
            connection.close({RY_SIDE_REMOTE, "the peer has started afresh"});
    });
}

void Link::remove(const Connection& connection) {
    const auto found = std::ranges::find(connections_, &connection, &std::unique_ptr<Connection>::get);
    closed_.push_back(std::move(*found));
    connections_.erase(found);
    wake_at({});
}

void Link::rejected(Connection& connection, const Reject& reject) {
    const Rebuff rebuff = learn_from(reject, proposal_);
    if (rebuff.retry == Retry::never || ++rejects_ > most_rejects)
        return lost(connection, {RY_SIDE_REMOTE, rebuff.cause}, false);
    context_.log(RY_LOG_DEBUG, fmt::format("{} rejected a call with reason {}; calling again", name(),
                                           static_cast<int>(reject.reason)));
    remove(connection);
    next_dial_ = context_.now + (rebuff.retry == Retry::soon ? pause_after_reject : Duration::zero());
}

void Link::lost(Connection& connection, const Fault& fault, bool was_in_use) {
    remove(connection);
    context_.log(RY_LOG_DEBUG, fmt::format("a connection to {} ended: {}", name(), fault.cause));
    if (count(Lane::ordinary) == 0) return give_up(fault);
    if (was_in_use) context_.report(peer_, fault);
}

void Link::give_up(const Fault& fault) {
    context_.report(peer_, fault);
    reset();
}

void Link::reset() {
    while (!connections_.empty()) {
        connections_.back()->abandon();
        remove(*connections_.back());
    }
    while (!unassigned_.empty()) context_.finish(unassigned_.front(), RY_NEVER_LEFT);
    if (std::exchange(is_started_, false)) ++context_.serial;
    proposal_.peer_stamp = Stamp::unknown;
    rejects_ = 0;
    next_dial_ = {};
    has_asked_for_lane_ = false;
    wake_at({});
}

void Link::query(ry_link_facts& facts) {
    each_connection([&](Connection& connection) { connection.query(facts); });
}

}  // namespace railyard::o2ib

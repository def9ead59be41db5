#include "engine/peers/peer_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/core.hpp"

namespace railyard::engine {
namespace {

/// More than a ping buffer can list. Beyond it, a peer's former NIDs are forgotten.
constexpr std::size_t most_nids = 255;

}  // namespace

PeerTable::~PeerTable() {
    removed_.splice(removed_.end(), all_);
    sweep();
}

Peer* PeerTable::find(const Nid& nid, Pid pid) const {
    if (last_found_ != nullptr && last_found_->pid == pid && last_found_->find_nid(nid) != nullptr)
        return last_found_;
    const auto found = by_nid_.find(wire::to_abi(nid, pid));
    return last_found_ = found == by_nid_.end() ? nullptr : found->second;
}

Peer* PeerTable::find(Incarnation incarnation) const {
    const auto found = by_incarnation_.find(incarnation);
    return found == by_incarnation_.end() ? nullptr : found->second;
}

Peer* PeerTable::find_or_add(const PeerId& name) {
    if (Peer* known = find(name.nid, name.pid)) {
        known->unfold();
        return known;
    }
    const bool is_self = core_.self.is(name);
    if (is_self && self_ != nullptr) return self_;
    if (!is_self && count_ >= core_.limits.peers) return nullptr;

    auto* peer =
        is_self ? new Peer{core_, core_.self.pid(), Nid::loopback()} : new Peer{core_, name.pid, name.nid};
    all_.push_back(*peer);
    if (is_self) {
        self_ = peer;
        peer->is_self = true;
        peer->primary = core_.self.ping_buffer().address().nids.front();
    } else {
        ++count_;
        by_nid_.emplace(wire::to_abi(name.nid, name.pid), peer);
    }
    peer->paths.rebuild();
    return peer;
}

Peer* PeerTable::name(const PeerId& name) {
    Peer* const peer = find_or_add(name);
    PeerNid* const known = peer != nullptr ? peer->find_nid(name.nid) : nullptr;
    if (known != nullptr && !std::exchange(known->is_named, true)) peer->paths.rebuild();
    return peer;
}

Path* PeerTable::last_hop_of(Interface& interface, const ry_arrival& arrival) {
    if (core_.trust.is_strict() && !core_.trust.admits(interface, arrival)) return nullptr;
    const PeerId name = wire::from_abi(arrival.from);
    Peer* peer = find_or_add(name);
    // Only the loopback driver speaks for this node.
    if (peer == nullptr || !interface.nid() || peer->is_self != (interface.net().type == wire::loopback_type))
        return nullptr;
    Path& hop = peer->paths.between(interface, name.nid);
    const bool is_believed = wire::ProcessEqual{}(arrival.header.src, arrival.from) ||
                             core_.routes.may_speak_for(hop, wire::from_abi(arrival.header.src));
    return is_believed ? &hop : nullptr;
}

Path* PeerTable::path_from(Interface& interface, const ry_arrival& arrival) {
    Path* const hop = last_hop_of(interface, arrival);
    if (hop == nullptr || wire::ProcessEqual{}(arrival.header.src, arrival.from)) return hop;
    const PeerId source = wire::from_abi(arrival.header.src);
    // A neighbour needs no gateway, and could not be answered through one.
    Peer* const peer = source.nid.net() != interface.net() ? find_or_add(source) : nullptr;
    return peer != nullptr && peer != hop->peer ? &peer->paths.heard_through(*hop, source.nid) : nullptr;
}

Errc PeerTable::destination(const PeerId& to, Peer*& peer) {
    peer = to.incarnation == Incarnation::any ? nullptr : find(to.incarnation);
    if (peer == nullptr || !core_.trust.may_stand_for(*peer, to)) peer = name(to);
    if (peer == nullptr) return Errc::no_resources;
    peer->unfold();
    if (!peer->clearance.is_allowed) return Errc::not_permitted;
    peer->last_used = core_.now;
    return peer->paths.is_in_reach() ? Errc::none : Errc::no_route;
}

void PeerTable::route(Operation& operation) {
    Peer* peer = nullptr;
    if (const Errc error = destination(operation.order.to, peer); error != Errc::none) {
        operation.cancel(error);
    } else {
        peer->initiator.enqueue(operation);
    }
}

void PeerTable::route(Inquiry& inquiry) {
    Peer* peer = nullptr;
    if (const Errc error = destination(inquiry.to, peer); error != Errc::none) {
        inquiry.cancel(error);
    } else {
        peer->handshake.add(inquiry);
    }
}

Result<void> PeerTable::configure(const Address& address) {
    if (address.nids.empty() || address.nids.size() > most_nids) {
        return Error{Errc::invalid_argument,
                     fmt::format("a peer has 1 to {} NIDs, not {}", most_nids, address.nids.size())};
    }
    if (core_.self.is({address.nids.front(), address.pid})) return {};
    const auto is_discovered = [&](const Nid& nid) {
        const Peer* holder = find(nid, address.pid);
        return holder != nullptr && holder->is_discovered();
    };
    const auto discovered = std::ranges::find_if(address.nids, is_discovered);
    Peer* peer =
        find_or_add({discovered != address.nids.end() ? *discovered : address.nids.front(), address.pid});
    if (peer == nullptr) {
        return Error{Errc::no_resources,
                     fmt::format("this node knows {} peers already, which is the limit", count_)};
    }
    std::vector<Peer*> losers;
    for (const Nid& nid : address.nids) {
        if (PeerNid* known = give(*peer, nid, losers)) known->is_configured = true;
    }
    peer->paths.rebuild();
    for (Peer* loser : losers) after_loss(*loser);
    return {};
}

void PeerTable::replace_configured(std::span<const Address> before, std::span<const Address> now) {
    // Each NID with its primary, since one that has passed to another peer must be taken from the first.
    const auto pairs_of = [](std::span<const Address> peers) {
        std::set<std::pair<PeerId, Nid>> pairs;
        for (const Address& peer : peers) {
            for (const Nid& nid : peer.nids) pairs.emplace(PeerId{nid, peer.pid}, peer.nids.front());
        }
        return pairs;
    };
    const auto had = pairs_of(before);
    const auto has = pairs_of(before.empty() ? before : now);
    for (const auto& pair : had) {
        const PeerId& name = pair.first;
        Peer* peer = has.contains(pair) ? nullptr : find(name.nid, name.pid);
        if (peer == nullptr) continue;
        peer->find_nid(name.nid)->is_configured = false;
        if (peer->is_discovered() || peer->gateway != nullptr || peer->initiator.operation_count() > 0) {
            peer->paths.rebuild();
        } else {
            take_nid_from(*peer, name.nid);
            if (peer->primary == name.nid && !peer->nids.empty()) peer->primary = peer->nids.front().nid;
        }
    }
    for (const Address& peer : now) {
        const auto is_old = [&](const Nid& nid) {
            return had.contains({{nid, peer.pid}, peer.nids.front()});
        };
        if (std::ranges::all_of(peer.nids, is_old)) continue;
        if (const auto added = configure(peer); !added)
            core_.log.write(LogLevel::warning, added.error().to_string());
    }
}

PeerNid* PeerTable::give(Peer& peer, const Nid& nid, std::vector<Peer*>& losers) {
    if (PeerNid* known = peer.find_nid(nid)) return known;
    if (core_.self.is({nid, peer.pid})) return nullptr;
    PeerNid given{.nid = nid};
    if (Peer* holder = find(nid, peer.pid)) {
        PeerNid& held = *holder->find_nid(nid);
        if (holder->is_discovered() && held.is_listed) {
            held.claimant = peer.terms().mine;
            if (peer.association.exists() && holder->is_extended()) holder->challenge.begin();
            return nullptr;
        }
        given = {.nid = nid,
                 .is_configured = held.is_configured,
                 .is_named = held.is_named,
                 .was_heard = held.was_heard};
        unbind(*holder, nid);
        if (std::ranges::find(losers, holder) == losers.end()) losers.push_back(holder);
    }
    by_nid_.emplace(wire::to_abi(nid, peer.pid), &peer);
    return &peer.nids.emplace_back(given);
}

void PeerTable::adopt(Peer& peer, const wire::PingBuffer& buffer, const Path& path) {
    const Nid via = path.remote();
    const Config& config = core_.config;
    const bool is_first = std::exchange(peer.sequence, std::max(buffer.sequence, 1U)) == 0;
    if (peer.is_self) return;
    peer.is_multi_rail = buffer.multi_rail;
    peer.uses_all_nids = buffer.multi_rail && buffer.discovery && config.multi_rail && config.discovery;
    // To a plain node from before multi-rail, and to us if we are one, each NID is a host of its own.
    const bool is_one_node = !peer.is_plain || (buffer.multi_rail && config.multi_rail);

    std::vector<Peer*> losers{&peer};
    for (PeerNid& known : peer.nids) known.is_listed = false;
    for (std::size_t position = 0; position < buffer.entries.size(); ++position) {
        const Nid& nid = buffer.entries[position].nid;
        if (!core_.trust.believes(path, nid)) continue;
        if (PeerNid* known = is_one_node || nid == via ? give(peer, nid, losers) : nullptr) {
            known->is_listed = true;
            known->position = static_cast<std::uint8_t>(position);
        }
    }
    if (PeerNid* known = give(peer, via, losers)) known->is_listed = known->is_named = true;
    if (is_first)
        peer.primary =
            is_one_node && peer.lists(buffer.address().nids.front()) ? buffer.address().nids.front() : via;

    // What an earlier incarnation listed says nothing about this one.
    for (const PeerNid& known : std::vector{peer.nids}) {
        if (!known.is_listed && !known.is_configured && (is_first || peer.nids.size() > most_nids))
            unbind(peer, known.nid);
    }
    for (Peer* loser : losers) after_loss(*loser);
}

bool PeerTable::has_won_a_claim(const Peer& peer, const wire::PingBuffer& buffer) const {
    return std::ranges::any_of(buffer.entries, [&](const auto& entry) {
        const Peer* holder = find(entry.nid, peer.pid);
        return holder != nullptr && holder != &peer &&
               !(holder->is_discovered() && holder->lists(entry.nid)) &&
               holder->find_nid(entry.nid)->claimant == peer.terms().mine;
    });
}

void PeerTable::unbind(Peer& peer, const Nid& nid) {
    if (std::erase_if(peer.nids, [&](const PeerNid& known) { return known.nid == nid; }) > 0) {
        by_nid_.erase(wire::to_abi(nid, peer.pid));
    }
}

void PeerTable::after_loss(Peer& peer) {
    if (peer.nids.empty() && peer.is_discovered()) peer.end_association(Errc::peer_gone);
    peer.paths.rebuild();
    peer.initiator.hand_on_strays();
    peer.handshake.hand_on_strays();
    if (peer.nids.empty()) remove(peer);
}

void PeerTable::take_nid_from(Peer& peer, const Nid& nid) {
    unbind(peer, nid);
    after_loss(peer);
}

void PeerTable::reclaim_own_nids() {
    for (const auto& entry : core_.self.ping_buffer().entries) {
        if (Peer* holder = find(entry.nid, core_.self.pid())) take_nid_from(*holder, entry.nid);
    }
}

Peer* PeerTable::split_off(Peer& peer, const Nid& nid) {
    const Pid pid = peer.pid;
    take_nid_from(peer, nid);
    return find_or_add({nid, pid});
}

wire::Tag PeerTable::enrol(Peer& peer, Incarnation incarnation) {
    wire::Tag tag{std::exchange(has_drawn_a_tag_, true) ? 0 : core_.limits.first_tag};
    while (tag == wire::Tag::none || has_tag(tag))
        tag = wire::Tag{static_cast<std::uint32_t>(core_.random.next())};
    tags_.insert(tag);
    by_incarnation_[incarnation] = &peer;
    return tag;
}

void PeerTable::strike_off(Peer& peer) {
    tags_.erase(peer.association.my_tag);
    by_incarnation_.erase(peer.terms().mine);
}

void PeerTable::remove(Peer& peer) {
    while (!peer.nids.empty()) unbind(peer, Nid{peer.nids.back().nid});
    peer.initiator.end_all(Errc::peer_gone, false);
    // What is still queued may use a link that stands, but is not worth dialling for.
    for (const auto& path : peer.paths) path->link.flags |= RY_LINK_NO_DIAL;
    peer.paths.retire_all();
    peer.stop_expiring();
    last_found_ = nullptr;
    move_to(removed_, peer);
    --count_;
}

void PeerTable::sweep() {
    removed_.clear_and_dispose([](Peer* peer) { delete peer; });
}

}  // namespace railyard::engine

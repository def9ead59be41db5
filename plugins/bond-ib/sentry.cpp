#include "plugins/bond-ib/sentry.hpp"

#include <algorithm>
#include <array>

#include "plugins/kit/ip_net.hpp"
#include "wire/nid.hpp"

namespace railyard::bond {
namespace {

using platform::IpAddress;

/// Between announcements: a switch may need a moment before it forwards what a port sends.
constexpr std::array<Duration, 4> announcement_gaps{10ms, 40ms, 200ms, 1s};
constexpr Duration idle_look_interval = 1s;
/// Witnesses that have been quiet for longer cannot be expected to vouch for a slave.
constexpr Duration witness_patience = 3s;
constexpr int most_packets_in_a_poll = 64;
/// Follows the asker's address in a probe.
constexpr std::array<std::uint8_t, 2> probe_mark{'R', 'Y'};

std::optional<IpAddress> prober_of(const ArpPacket& packet) {
    const std::span field{packet.target_hardware};
    if (!std::ranges::equal(field.subspan(4, 2), probe_mark)) return std::nullopt;
    return IpAddress{field.first(4)};
}

}  // namespace

Sentry::Sentry(const ry_host& host, const Settings& settings, Subnet subnet,
               const platform::LinkMonitor& monitor, Election& election, Relay& relay)
    : settings_{settings},
      subnet_{subnet},
      monitor_{monitor},
      election_{election},
      relay_{relay},
      watch_{host, socket_.descriptor()} {}

void Sentry::announce() {
    announcements_ = 0;
    next_announcement_ = {};
    inquest_ = {};
}

bool Sentry::can_testify(const IpAddress& peer) const {
    return peer != subnet_.address && subnet_.holds(peer);
}

void Sentry::doubt(const IpAddress& peer, TimePoint now) {
    if (can_testify(peer)) suspect_ = witnesses_.want(peer, now).address;
    inquest_.request(now);
}

TimePoint Sentry::next() const {
    const bool has_witness = witnesses_.has_shown_life_since(last_look_ - witness_patience);
    TimePoint look = has_witness ? last_look_ + idle_look_interval : never;
    if (was_busy_ || !relay_.activity().is_empty()) look = last_look_ + Activity::interval;
    return std::min({look, inquest_.next(), next_announcement_});
}

std::optional<SlaveIndex> Sentry::poll(TimePoint now) {
    // Also when not told of any: if the loop was off its core, the answers that it missed come first.
    take_packets(now);
    if (next_announcement_ <= now) {
        send(election_.active(), {}, {.sender = subnet_.address, .target = subnet_.address});
        next_announcement_ =
            announcements_ < announcement_gaps.size() ? now + announcement_gaps.at(announcements_++) : never;
    }
    look_at_traffic(now);
    try_passive_slaves(now);
    if (witnesses_.all().empty() || !election_.has_carrier(election_.active())) inquest_ = {};
    const Inquest::Step step = inquest_.advance(now);
    if (step.round) ask(*step.round, now);
    return step.better;
}

/// The engine doubts only links that it has work for. A host that just receives, or is idle, must look
/// itself.
void Sentry::look_at_traffic(TimePoint now) {
    const bool is_idle = !was_busy_ && relay_.activity().is_empty();
    if (now < last_look_ + (is_idle ? idle_look_interval : Activity::interval)) return;
    last_look_ = now;
    const Activity activity = relay_.take_activity();
    if (const IpAddress to = kit::address_of(activity.last_to); can_testify(to)) witnesses_.want(to, now);
    if (const IpAddress from = kit::address_of(activity.last_from); can_testify(from))
        witnesses_.shows_life(from, now);
    was_busy_ = activity.is_plenty();
    if (was_busy_) {
        inquest_.close(now);
    } else if (!is_idle || witnesses_.has_shown_life_since(now - witness_patience)) {
        inquest_.request(now);
    }
}

void Sentry::ask(Inquest::Round round, TimePoint now) {
    const SlaveIndex active = election_.active();
    if (round == Inquest::Round::one_peer) {
        const Witness* first = suspect_ ? witnesses_.find(*suspect_) : nullptr;
        suspect_.reset();
        return probe(active, first != nullptr ? *first : witnesses_.all().front(), false, now);
    }
    const bool is_widest = round == Inquest::Round::all_slaves;
    for (const Witness& witness : witnesses_.all()) {
        probe(active, witness, is_widest, now);  // First, so that its answer is not the last in any queue.
        for (SlaveIndex slave = 0; is_widest && slave < election_.size(); ++slave) {
            if (slave != active && election_.fitness(slave) != Fitness::failed)
                probe(slave, witness, true, now);
        }
    }
}

void Sentry::try_passive_slaves(TimePoint now) {
    const bool has_witness = witnesses_.has_shown_life_since(now - witness_patience);
    for (SlaveIndex slave = 0; slave < election_.size(); ++slave) {
        if (!election_.is_due_for_probe(slave, now)) continue;
        election_.probed(slave, now);
        if (!has_witness && election_.fitness(slave) == Fitness::unproved) {
            election_.trust(slave);
        } else if (!witnesses_.all().empty()) {
            probe(slave, witnesses_.all().front(), false, now);
        }
    }
}

void Sentry::probe(SlaveIndex slave, const Witness& witness, bool asks_everybody, TimePoint now) {
    // Slaves that are compared must ask alike. Otherwise the active one asks as any host would.
    const bool may_probe = now <= witness.may_be_probed_until;
    if (!may_probe && slave != election_.active()) return;
    ArpPacket packet{.sender = may_probe ? IpAddress{} : subnet_.address, .target = witness.address};
    std::ranges::copy(subnet_.address.bytes(), std::back_inserter(packet.target_hardware));
    std::ranges::copy(probe_mark, std::back_inserter(packet.target_hardware));
    send(slave, asks_everybody ? platform::HardwareAddress{} : witness.hardware, packet);
}

void Sentry::send(SlaveIndex slave, const platform::HardwareAddress& to, const ArpPacket& packet) const {
    const auto device = monitor_.devices().find(monitor_.find(settings_.slaves[slave]).index);
    if (device != monitor_.devices().end() && election_.has_carrier(slave))
        socket_.send(device->first, device->second, to, packet);
}

void Sentry::take_packets(TimePoint now) {
    for (int count = 0; count < most_packets_in_a_poll; ++count) {
        const auto received = socket_.receive();
        if (!received) return;
        const auto device = monitor_.devices().find(received->device);
        if (!received->packet || device == monitor_.devices().end()) continue;
        const auto name = std::ranges::find(settings_.slaves, device->second.name);
        if (name == settings_.slaves.end()) continue;
        const auto slave = static_cast<SlaveIndex>(name - settings_.slaves.begin());

        const ArpPacket& packet = *received->packet;
        if (Witness* sender = witnesses_.find(packet.sender)) sender->hardware = packet.sender_hardware;
        // An announcement does not show that the slave works both ways.
        const bool is_for_us =
            packet.target == IpAddress{} || (packet.target == subnet_.address && slave == election_.active());
        if (packet.is_reply && (packet.sender == IpAddress{} || is_for_us)) {
            take_reply(slave, packet, now);
        } else if (!packet.is_reply && packet.target == subnet_.address && slave != election_.active()) {
            take_request(slave, packet, now);
        }
    }
}

void Sentry::take_reply(SlaveIndex slave, const ArpPacket& packet, TimePoint now) {
    const Answer answer = packet.sender == IpAddress{} ? Answer::standby : Answer::real;
    const IpAddress peer = answer == Answer::real ? packet.sender : packet.target;
    if (witnesses_.find(peer) == nullptr) return;
    if (answer == Answer::real) {
        witnesses_.shows_life(peer, now);
        election_.answered(slave);
    }
    const bool gives_way = std::ranges::lexicographical_compare(peer.bytes(), subnet_.address.bytes());
    inquest_.answered(slave, election_.active(), answer, gives_way, now);
}

/// Somebody is looking for us, and a passive slave hears it. Perhaps the active one does not.
void Sentry::take_request(SlaveIndex slave, const ArpPacket& packet, TimePoint now) {
    const auto prober = prober_of(packet);
    if (!can_testify(prober.value_or(packet.sender))) return;
    if (prober) {
        send(slave, packet.sender_hardware,
             {.is_reply = true, .target_hardware = packet.sender_hardware, .target = subnet_.address});
    }
    witnesses_.shows_life(prober.value_or(packet.sender), now);
    doubt(prober.value_or(packet.sender), now);
}

}  // namespace railyard::bond

// The ARP of a bond that Railyard runs: it announces the address, and finds out which slaves reach the peers.
//
// A passive slave asks for a peer's address from 0.0.0.0, as in RFC 5227, so that no cache learns of it. In
// every probe the field for the answer holds the bond's address, by which another such bond knows who asks.
// That one answers on its passive slaves too, from 0.0.0.0: else two hosts that lose one switch would hear
// nothing.
#pragma once

#include <optional>

#include "plugins/bond-ib/arp.hpp"
#include "plugins/bond-ib/election.hpp"
#include "plugins/bond-ib/inquest.hpp"
#include "plugins/bond-ib/relay.hpp"
#include "plugins/bond-ib/witnesses.hpp"
#include "plugins/kit/watch.hpp"

namespace railyard::bond {

class Sentry {
public:
    /// Throws Failure.
    Sentry(const ry_host& host, const Settings& settings, Subnet subnet, const platform::LinkMonitor& monitor,
           Election& election, Relay& relay);

    /// The address is on another slave, or its slave is back.
    void announce();
    void doubt(const platform::IpAddress& peer, TimePoint now);

    /// Gives a slave that reaches the peers, if the active one does not.
    [[nodiscard]] std::optional<SlaveIndex> poll(TimePoint now);
    [[nodiscard]] bool has_packets() { return watch_.take(); }
    [[nodiscard]] TimePoint next() const;

private:
    void take_packets(TimePoint now);
    void take_reply(SlaveIndex slave, const ArpPacket& packet, TimePoint now);
    void take_request(SlaveIndex slave, const ArpPacket& packet, TimePoint now);
    void look_at_traffic(TimePoint now);
    void ask(Inquest::Round round, TimePoint now);
    void try_passive_slaves(TimePoint now);
    void probe(SlaveIndex slave, const Witness& witness, bool asks_everybody, TimePoint now);
    void send(SlaveIndex slave, const platform::HardwareAddress& to, const ArpPacket& packet) const;
    [[nodiscard]] bool can_testify(const platform::IpAddress& peer) const;

    const Settings& settings_;
    const Subnet subnet_;
    const platform::LinkMonitor& monitor_;
    Election& election_;
    Relay& relay_;
    ArpSocket socket_;
    kit::Watch watch_;

    Witnesses witnesses_;
    std::optional<platform::IpAddress> suspect_;  ///< The witness that the next inquest asks first.
    Inquest inquest_;
    TimePoint last_look_{};
    bool was_busy_ = false;
    std::size_t announcements_ = 0;
    TimePoint next_announcement_{};
};

}  // namespace railyard::bond

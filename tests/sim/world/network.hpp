// Rails, the hosts' ports on them, and their faults.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "railyard/address.hpp"
#include "tests/sim/world/world.hpp"

namespace railyard::sim {

class Interface;
class Network;
class Rail;

/// A net type that only the simulated driver knows.
inline constexpr std::uint8_t maglev_type = 200;

struct RailSpec {
    Rate rate = 1_gbit;
    Duration delay = 25us;  ///< One way.
    Net net{2, 0};          ///< tcp
    bool is_for_health = false;
    bool is_encrypted = false;  ///< As with a pre-shared key: whoever is on it may use any NID.
};

[[nodiscard]] Nid nid_on(const RailSpec& spec, unsigned rail, unsigned host_number);

/// What becomes of a connection whose bytes vanish.
enum class Hole : std::uint8_t {
    none,
    holds,  ///< It goes on where it stopped, some time after the repair.
    loses,  ///< It turns out to be broken, some time after the repair.
};

/// One host's card on one rail. Its address is 198.18.RAIL.HOST. Only a bond uses more than its first slave.
class Port {
public:
    static constexpr std::size_t slaves = 2;

    Port(Network& network, Rail& rail, std::string host, unsigned host_number);

    void set_carrier(bool carrier, std::size_t slave = 0);
    /// Puts the address on that slave, or on none.
    void set_holder(std::optional<std::size_t> slave);
    /// The device itself comes or goes.
    void set_present(bool present);
    /// Takes the address that this host number has on the rail.
    void renumber(unsigned host_number);
    /// Silently drops what comes to this port. What it sends still gets through.
    void blackhole(Hole hole = Hole::holds);
    /// The same, but only for what one other port sends.
    void set_deaf_to(const Port& sender, bool is_deaf);
    /// Resets its connections, as a firewall might.
    void break_links();
    /// Ends all faults but a renumbering.
    void repair();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Rail& rail() const { return rail_; }
    [[nodiscard]] const Nid& nid() const { return nids_.back(); }
    [[nodiscard]] bool has_had(const Nid& nid) const;
    [[nodiscard]] bool is_present() const { return present_; }
    [[nodiscard]] bool has_carrier() const { return holder_ && carriers_[*holder_]; }
    [[nodiscard]] bool has_carrier(std::size_t slave) const { return carriers_[slave]; }
    [[nodiscard]] std::optional<std::size_t> holder() const { return holder_; }
    /// All that it has put on the wire, with headers.
    [[nodiscard]] Bytes sent() const { return sent_; }

    /// The driver's interface that runs on it, if any.
    [[nodiscard]] Interface* interface() const { return holder_ ? interfaces_[*holder_] : nullptr; }
    void attach(Interface* interface, std::size_t slave) { interfaces_[slave] = interface; }

private:
    friend class Network;
    void changed();

    Network& network_;
    Rail& rail_;
    std::string name_;
    std::vector<Nid> nids_;  // The current one last.
    bool present_ = true;
    std::array<bool, slaves> carriers_{true, true};
    std::optional<std::size_t> holder_ = 0;
    Hole hole_ = Hole::none;
    std::vector<const Port*> deaf_to_;
    std::array<Interface*, slaves> interfaces_{};
    Bytes sent_;
    TimePoint sending_until_{};
    TimePoint receiving_until_{};
};

class Rail {
public:
    Rail(Network& network, unsigned number, const RailSpec& spec)
        : network_{network}, number_{number}, spec_{spec}, rate_{spec.rate} {}

    /// Silently drops everything, in both directions.
    void blackhole(Hole hole = Hole::holds);
    /// The ports go on reporting their full speed.
    void slow_to(Rate rate);
    /// Ends the faults of the rail and of its ports.
    void repair();

    [[nodiscard]] unsigned number() const { return number_; }
    [[nodiscard]] std::string name() const { return "rail" + std::to_string(number_); }
    [[nodiscard]] const RailSpec& spec() const { return spec_; }
    [[nodiscard]] Rate rate() const { return rate_; }
    [[nodiscard]] Nid nid_of(unsigned host_number) const;

    Port& add_port(const std::string& host, unsigned host_number);

private:
    Network& network_;
    unsigned number_;
    RailSpec spec_;
    Rate rate_;
    std::deque<Port> ports_;
};

class Network {
public:
    /// With `one_subnet`, a switch joins the rails. Otherwise each is a /24 that reaches no other.
    Network(World& world, const std::vector<RailSpec>& rails, bool one_subnet);

    [[nodiscard]] World& world() const { return world_; }
    [[nodiscard]] std::deque<Rail>& rails() { return rails_; }
    [[nodiscard]] unsigned prefix_bits() const { return one_subnet_ ? 16 : 24; }

    /// The port that answers for `to` when `from` asks, if any.
    [[nodiscard]] Port* find(const Port& from, const Nid& to) const;
    /// What a packet meets on its way now.
    [[nodiscard]] Hole obstacle(const Port& from, const Nid& to) const;
    /// Queues a packet at both ports, behind those of all other connections. Returns when it will have left.
    TimePoint transmit(Port& from, const Nid& to, Bytes size);
    /// Calls `action` once, at the next change of any port.
    void on_change(World::Action action) { waiting_.push_back(std::move(action)); }

private:
    friend class Port;
    void changed();

    World& world_;
    bool one_subnet_;
    std::deque<Rail> rails_;
    std::map<Nid, Port*> ports_;
    std::vector<World::Action> waiting_;
};

}  // namespace railyard::sim

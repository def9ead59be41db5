#include "plugins/bond-ib/own_bond.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "platform/device.hpp"
#include "plugins/kit/ip_net.hpp"

namespace railyard::bond {
namespace {

/// How often a node that follows looks whether the one in charge has ended.
constexpr Duration bid_interval = 100ms;
/// One that ends in order takes the address away a moment before it lets go of the lock.
constexpr Duration first_bid_pause = 1ms;
/// For the net's driver to come up on a slave that has a carrier and the address.
constexpr Duration driver_patience = 3s;
/// An RDMA adapter learns of a new address a moment after the kernel has it.
constexpr Duration adapter_pause = 50ms;
constexpr int most_adapter_pauses = 20;
constexpr int most_doubts_in_a_poll = 16;
constexpr Duration last_words_time = 20ms;

}  // namespace

OwnBond::Charge::Charge(OwnBond& bond, Lock lock)
    : election{bond.settings_, bond.carriers()},
      sentry{bond.host(), bond.settings_, bond.subnet_, bond.monitor(), election, bond.relay()},
      custody{std::move(lock), bond.name(), bond.settings_, bond.subnet_, bond.monitor()},
      doubts{bond.host(), custody.lock().descriptor()} {
    for (SlaveIndex slave = 0; slave < election.size(); ++slave)
        reported.push_back(election.has_carrier(slave));
}

OwnBond::OwnBond(const ry_host& host, const ry_start& start, const ry_lnd& inner,
                 platform::LinkMonitor monitor, const Settings& settings, Subnet subnet)
    : Bond{host, start, inner, std::move(monitor), settings.slaves.size()},
      settings_{settings},
      subnet_{subnet},
      nid_{wire::to_abi(Nid{Net{start.net_type, start.net_number}, subnet.address.bytes()})},
      bid_pause_{bid_interval} {
    const std::span types{inner.net_types, inner.net_type_count};
    if (const auto type = std::ranges::find(types, start.net_type, &ry_net_type::type);
        type->address_form != RY_ADDRESS_IP) {
        throw Failure{
            {Errc::bad_config,
             fmt::format("a {} net has no IP addresses, so it cannot use bond '{}'", type->name, name()),
             "list the adapters on the net as rails"}};
    }
    check_slaves();
    const std::optional<bool> follows = dev_failover(start, inner);
    if (follows == false)
        log(RY_LOG_WARNING, "`dev_failover` is off, but a bond that Railyard runs always fails over");
    try_to_take_charge();
    if (!charge_) {
        check_that_we_can_follow();
        log(RY_LOG_INFO,
            "another node on this host runs this bond; this one follows, and takes over when that one ends");
        follow_the_address();
    }
    start_members(start, follows.has_value());
}

OwnBond::~OwnBond() {
    const bool has_last_words = charge_ && relay().needs_draining();
    relay().shut_down();
    // The last messages must leave before the address does. Railyard peers have confirmed theirs.
    if (has_last_words) std::this_thread::sleep_for(last_words_time);
}

void OwnBond::check_that_we_can_follow() const {
    const auto found =
        std::ranges::find(monitor().assignments(), subnet_.address, &Netlink::Assignment::address);
    if (found == monitor().assignments().end() || holder()) return;
    throw Failure{{Errc::address_in_use,
                   fmt::format("another node runs a bond with the address {}, as {}",
                               subnet_.address.to_string(), found->label),
                   "give this [[bond]] the same `name` and `slaves`, or another address"}};
}

void OwnBond::check_slaves() const {
    if (monitor().find(name()).index != 0) {
        log(RY_LOG_WARNING,
            "this host has a device of that name, which is no bond; the [[bond]] is used instead");
    }
    for (const std::string& slave : settings_.slaves) {
        const auto device = monitor().devices().find(monitor().find(slave).index);
        if (device == monitor().devices().end()) {
            log(RY_LOG_WARNING,
                fmt::format("this host has no slave '{}'; it will be used when it appears", slave));
            continue;
        }
        const auto master = monitor().devices().find(device->second.master);
        if (master == monitor().devices().end() || !master->second.bonding) continue;
        throw Failure{
            {Errc::bad_config,
             fmt::format("{} is a slave of the kernel's bond {}, so bond '{}' cannot have it", slave,
                         master->second.name, name()),
             fmt::format("list {} on the net instead, or remove the kernel's bond", master->second.name)}};
    }
}

void OwnBond::start_members(const ry_start& start, bool needs_adapter) {
    const auto start_member = [&](SlaveIndex slave) {
        return relay().start(slave, label_of(settings_.slaves[slave], name()), start);
    };
    const SlaveIndex first = holder().value_or(0);
    Result<void> started = start_member(first);
    for (int pauses = 0; needs_adapter && pauses < most_adapter_pauses; ++pauses) {
        if (started || started.error().code != Errc::bad_config) break;
        std::this_thread::sleep_for(adapter_pause);
        started = start_member(first);
    }
    started.value();
    for (SlaveIndex slave = 0; slave < settings_.slaves.size(); ++slave) {
        if (slave != first) start_member(slave).value();
    }
}

std::vector<bool> OwnBond::carriers() const {
    std::vector<bool> all(settings_.slaves.size());
    for (SlaveIndex slave = 0; slave < all.size(); ++slave)
        all[slave] = monitor().find(settings_.slaves[slave]).is_up;
    return all;
}

std::optional<SlaveIndex> OwnBond::holder() const {
    for (SlaveIndex slave = 0; slave < settings_.slaves.size(); ++slave) {
        if (monitor().find(label_of(settings_.slaves[slave], name())).address == subnet_.address)
            return slave;
    }
    return std::nullopt;
}

void OwnBond::try_to_take_charge() {
    bid_pause_ = std::min(2 * bid_pause_, bid_interval);
    next_bid_ = now() + bid_pause_;
    std::optional<Lock> lock = Lock::take(subnet_.address);
    if (!lock) return;
    auto charge = std::make_unique<Charge>(*this, *std::move(lock));
    Election& election = charge->election;
    // Peers have connections to where the address is.
    if (const auto slave = holder(); slave && slave == followed_ && election.has_carrier(*slave))
        election.activate(*slave);
    charge->custody.place(election.active());
    charge_ = std::move(charge);
    move(election.active(), followed_ ? "this node took the bond over" : "the node started", RY_LOG_INFO);
}

void OwnBond::follow_the_address() {
    const auto slave = holder();
    if (!slave) {
        bid_pause_ = first_bid_pause;
        next_bid_ = now();
    }
    if (!slave || slave == followed_) return;
    followed_ = slave;
    relay().move_to(*slave);
    record(settings_.slaves[*slave], "the node in charge chose it", RY_LOG_INFO);
}

void OwnBond::describe(ry_ni_info& info) const {
    info = relay().info();
    const auto exists = [&](const std::string& slave) { return monitor().find(slave).index != 0; };
    if (info.state > RY_NI_NO_ADDRESS || std::ranges::none_of(settings_.slaves, exists)) return;
    // The NID stays, whatever becomes of the slaves.
    info.state = RY_NI_DOWN;
    info.nid = nid_;
    info.prefix_bits = subnet_.prefix_bits;
}

void OwnBond::doubt(const ry_process& peer) {
    if (charge_) return charge_->sentry.doubt(kit::address_of(peer.nid), now());
    Lock::send_doubt(subnet_.address, kit::address_of(peer.nid));
}

/// The node in charge may be idle, and know none of a follower's peers.
void OwnBond::report_thin_traffic() {
    if (now() < last_look_ + Activity::interval || (!busy_with_ && relay().activity().is_empty())) return;
    last_look_ = now();
    const Activity activity = relay().take_activity();
    const ry_nid peer = activity.arrivals > 0 ? activity.last_from : busy_with_.value_or(activity.last_to);
    busy_with_ = activity.is_plenty() ? std::optional{peer} : std::nullopt;
    if (!busy_with_) Lock::send_doubt(subnet_.address, kit::address_of(peer));
}

bool OwnBond::take_followers_doubts() {
    if (!charge_->doubts.take()) return false;
    for (int count = 0; count < most_doubts_in_a_poll; ++count) {
        const auto peer = charge_->custody.lock().next_doubt();
        if (!peer) break;
        charge_->sentry.doubt(*peer, now());
    }
    return true;
}

TimePoint OwnBond::next_work() const {
    if (!charge_) {
        const bool has_traffic = busy_with_ || !relay().activity().is_empty();
        return std::min(next_bid_, has_traffic ? last_look_ + Activity::interval : never);
    }
    if (charge_->is_moving ? !relay().is_moving() : relay().is_up() != charge_->was_driver_up) return {};
    return std::min(
        {charge_->election.next(), charge_->sentry.next(), charge_->next_miimon, charge_->driver_deadline});
}

bool OwnBond::work(bool has_news) {
    if (!charge_) {
        if (has_news) follow_the_address();
        report_thin_traffic();
        if (next_bid_ <= now()) try_to_take_charge();
        return false;
    }
    if (!take_followers_doubts() && !has_news && !charge_->sentry.has_packets() && now() < next_work())
        [[likely]]
        return false;
    if (charge_->next_miimon <= now()) run_miimon();
    if (has_news) read_carriers();
    finish_move();
    if (!charge_->is_moving) watch_driver();
    hold_election();
    const SlaveIndex active = charge_->election.active();
    if (const auto better = charge_->sentry.poll(now()); better && charge_->election.has_carrier(*better)) {
        charge_->election.found_silent(active, now());
        move(*better,
             fmt::format("{} has a carrier, but peers answer only on {}", settings_.slaves[active],
                         settings_.slaves[*better]),
             RY_LOG_WARNING);
    }
    hold_election();
    // Somebody may have taken the address away, or made a slave anew.
    if (has_news && !charge_->is_moving) charge_->custody.place(charge_->election.active());
    // Moving the address takes in netlink's events, so no wake-up will come for them.
    read_carriers();
    return has_news;
}

void OwnBond::read_carriers() {
    const std::vector<bool> current = carriers();
    for (SlaveIndex slave = 0; slave < current.size(); ++slave) {
        if (charge_->reported[slave] != current[slave]) set_carrier(slave, current[slave]);
    }
    charge_->reported = current;
}

void OwnBond::set_carrier(SlaveIndex slave, bool has_carrier) {
    Election& election = charge_->election;
    if (election.has_carrier(slave) == has_carrier) return;
    election.set_carrier(slave, has_carrier, now());
    if (slave == election.active()) {
        if (has_carrier) charge_->sentry.announce();
    } else {
        log(has_carrier ? RY_LOG_INFO : RY_LOG_WARNING,
            fmt::format("the passive slave {} {}", settings_.slaves[slave],
                        has_carrier ? "has a carrier" : "lost its carrier"));
    }
}

/// The kernel reports at most one lost carrier a second, of all the host's adapters.
void OwnBond::run_miimon() {
    charge_->next_miimon = settings_.miimon > Duration::zero() ? now() + settings_.miimon : never;
    for (SlaveIndex slave = 0; charge_->next_miimon != never && slave < settings_.slaves.size(); ++slave) {
        if (charge_->reported[slave])
            set_carrier(slave, platform::has_carrier(settings_.slaves[slave]).value_or(true));
    }
}

void OwnBond::watch_driver() {
    Election& election = charge_->election;
    const SlaveIndex active = election.active();
    charge_->was_driver_up = relay().is_up();
    if (charge_->was_driver_up) election.trust(active);
    if (charge_->was_driver_up || election.fitness(active) != Fitness::up) {
        charge_->driver_deadline = never;
        return;
    }
    charge_->driver_deadline = std::min(charge_->driver_deadline, now() + driver_patience);
    if (charge_->driver_deadline > now()) return;
    charge_->driver_deadline = never;
    election.found_failed(active);
}

void OwnBond::hold_election() {
    Election& election = charge_->election;
    const auto choice = election.advance(now(), [&](SlaveIndex slave) {
        return Rate::from_bits_per_second(
            static_cast<double>(platform::bits_per_second(settings_.slaves[slave])));
    });
    if (!choice) return;
    const std::string& old = settings_.slaves[election.active()];
    if (choice->reason == Choice::Reason::primary)
        return switch_over(settings_.slaves[choice->slave], "the primary is back");
    move(choice->slave,
         choice->reason == Choice::Reason::carrier ? old + " lost its carrier"
                                                   : "the driver is down on " + old,
         RY_LOG_WARNING);
}

void OwnBond::move(SlaveIndex slave, const std::string& cause, ry_log_level level) {
    charge_->election.activate(slave);
    relay().move_to(slave);
    record(settings_.slaves[slave], cause, level);
    charge_->is_moving = true;
    charge_->driver_deadline = never;
    charge_->custody.withdraw_for(slave);
    finish_move();
}

/// An adapter may take seconds to let go. Were the address on the new slave meanwhile, with no listener
/// yet, peers would be refused, and take this node for ended.
void OwnBond::finish_move() {
    if (!charge_->is_moving || relay().is_moving()) return;
    charge_->custody.place(charge_->election.active());
    charge_->is_moving = false;
    charge_->driver_deadline = never;
    charge_->was_driver_up = true;  // So that watch_driver looks at the new slave.
    charge_->sentry.announce();
}

void OwnBond::activate(const std::string& slave, const std::string& cause) {
    move(static_cast<SlaveIndex>(std::ranges::find(settings_.slaves, slave) - settings_.slaves.begin()),
         cause, RY_LOG_INFO);
}

void OwnBond::check_switchable() const {
    if (!charge_)
        throw Failure{{Errc::not_permitted, "another node on this host runs this bond",
                       "give the command to that one"}};
}

Bond::View OwnBond::view() const {
    View seen{charge_ ? "this_node" : "another_node", "active-backup"};
    if (const auto active = charge_ ? charge_->election.active() : followed_)
        seen.active = settings_.slaves[*active];
    for (SlaveIndex slave = 0; slave < settings_.slaves.size(); ++slave) {
        const platform::InterfaceState device = monitor().find(settings_.slaves[slave]);
        const Fitness carrier = device.is_up ? Fitness::up : Fitness::down;
        const Fitness fitness = charge_ ? charge_->election.fitness(slave) : carrier;
        // After a repair, only the operator can tell that a driver will now come up.
        seen.slaves.push_back({settings_.slaves[slave],
                               device.index == 0 ? "absent" : bond::describe(fitness),
                               fitness == Fitness::up || fitness == Fitness::failed});
    }
    return seen;
}

}  // namespace railyard::bond

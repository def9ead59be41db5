// A bond that Railyard runs. Of the nodes on a host that have it, one is in charge, and the others follow.
#pragma once

#include <memory>

#include "plugins/bond-ib/bond.hpp"
#include "plugins/bond-ib/custody.hpp"
#include "plugins/bond-ib/election.hpp"
#include "plugins/bond-ib/sentry.hpp"

namespace railyard::bond {

class OwnBond final : public Bond {
public:
    OwnBond(const ry_host& host, const ry_start& start, const ry_lnd& inner, platform::LinkMonitor monitor,
            const Settings& settings, Subnet subnet);
    ~OwnBond() override;

    void describe(ry_ni_info& info) const override;
    void doubt(const ry_process& peer) override;

private:
    /// What only the node in charge has.
    struct Charge {
        Charge(OwnBond& bond, Lock lock);

        Election election;
        Sentry sentry;
        Custody custody;
        kit::Watch doubts;           ///< Of the nodes that follow.
        std::vector<bool> reported;  ///< Each slave's carrier, as netlink last gave it.
        TimePoint next_miimon{};
        TimePoint driver_deadline = never;
        bool is_moving = false;  ///< The address is on no slave yet.
        bool was_driver_up = false;
    };

    [[nodiscard]] View view() const override;
    bool work(bool has_news) override;
    void activate(const std::string& slave, const std::string& cause) override;
    [[nodiscard]] TimePoint next_work() const override;
    void check_switchable() const override;

    void check_slaves() const;
    void check_that_we_can_follow() const;
    void start_members(const ry_start& start, bool needs_adapter);
    [[nodiscard]] std::vector<bool> carriers() const;
    [[nodiscard]] std::optional<SlaveIndex> holder() const;
    void try_to_take_charge();
    void follow_the_address();
    void report_thin_traffic();
    bool take_followers_doubts();

    void read_carriers();
    void set_carrier(SlaveIndex slave, bool has_carrier);
    void run_miimon();
    void watch_driver();
    void hold_election();
    void finish_move();
    void move(SlaveIndex slave, const std::string& cause, ry_log_level level);

    const Settings settings_;
    const Subnet subnet_;
    const ry_nid nid_;
    std::unique_ptr<Charge> charge_;
    std::optional<SlaveIndex> followed_;
    Duration bid_pause_;
    TimePoint next_bid_{};
    TimePoint last_look_{};
    std::optional<ry_nid> busy_with_;  ///< Of a follower: a peer that sent plenty before the last look.
};

}  // namespace railyard::bond

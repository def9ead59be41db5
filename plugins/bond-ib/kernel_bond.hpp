// Follows a bond of the kernel's bonding driver. On any other interface it just passes everything through.
#pragma once

#include "plugins/bond-ib/bond.hpp"

namespace railyard::bond {

/// The index of the bond that an interface is, or is an alias or a VLAN of; or 0.
[[nodiscard]] int bond_under(const platform::LinkMonitor& monitor, std::string_view interface);

class KernelBond final : public Bond {
public:
    KernelBond(const ry_host& host, const ry_start& start, const ry_offer& offer,
               platform::LinkMonitor monitor);

    void describe(ry_ni_info& info) const override;
    void doubt(const ry_process& peer) override;

private:
    [[nodiscard]] View view() const override;
    bool work(bool has_news) override;
    void activate(const std::string& slave, const std::string& cause) override;
    void check_switchable() const override;

    [[nodiscard]] std::optional<platform::LinkMonitor::Bonding> bonding() const;
    [[nodiscard]] std::optional<Error> objection_to_mode() const;
    void compare_with(const Settings& written) const;
    void follow();
    [[nodiscard]] std::string cause_of_change(const std::string& to) const;

    const std::optional<bool> dev_failover_;
    int index_ = 0;
    std::string active_;
    std::string last_carrier_;  ///< The last slave that was active.
    std::string asked_for_, asked_because_;
    bool is_refused_ = false;
    TimePoint last_doubt_{}, doubted_since_ = never;
};

}  // namespace railyard::bond

// The few hosts on the subnet that a bond asks whether its slaves work.
#pragma once

#include <span>
#include <vector>

#include "platform/ip.hpp"
#include "platform/link_monitor.hpp"
#include "railyard/units.hpp"

namespace railyard::bond {

struct Witness {
    platform::IpAddress address;
    platform::HardwareAddress hardware{};  ///< Empty until it has answered.
    TimePoint last_alive{};
    /// A host that is starting takes a probe from 0.0.0.0 for a rival to its address. So those are sent only
    /// to one that was alive just now, or is newly wanted; to one that stays wanted, for a moment each
    /// minute.
    TimePoint may_be_probed_until{};
};

class Witnesses {
public:
    static constexpr std::size_t most = 4;

    /// The one that last showed life comes first.
    [[nodiscard]] std::span<const Witness> all() const { return all_; }
    [[nodiscard]] Witness* find(const platform::IpAddress& address);
    [[nodiscard]] bool has_shown_life_since(TimePoint time) const;

    /// A new one takes the place of the last.
    Witness& want(const platform::IpAddress& address, TimePoint now);
    Witness& shows_life(const platform::IpAddress& address, TimePoint now);

private:
    std::vector<Witness> all_;
};

}  // namespace railyard::bond

#include "plugins/bond-ib/witnesses.hpp"

#include <algorithm>

namespace railyard::bond {
namespace {

constexpr Duration probing_time = 10s;  ///< Less than any host needs to restart.
constexpr Duration probing_pause = 60s, probing_moment = 1200ms;

}  // namespace

Witness* Witnesses::find(const platform::IpAddress& address) {
    const auto found = std::ranges::find(all_, address, &Witness::address);
    return found != all_.end() ? &*found : nullptr;
}

bool Witnesses::has_shown_life_since(TimePoint time) const {
    return !all_.empty() && all_.front().last_alive > std::max(time, TimePoint{});
}

Witness& Witnesses::want(const platform::IpAddress& address, TimePoint now) {
    if (Witness* known = find(address)) {
        if (now > known->may_be_probed_until + probing_pause)
            known->may_be_probed_until = now + probing_moment;
        return *known;
    }
    if (all_.size() == most) all_.pop_back();
    return all_.emplace_back(Witness{.address = address, .may_be_probed_until = now + probing_time});
}

Witness& Witnesses::shows_life(const platform::IpAddress& address, TimePoint now) {
    Witness* witness = &want(address, now);
    witness->may_be_probed_until = now + probing_time;
    witness->last_alive = now;
    std::rotate(all_.data(), witness, witness + 1);
    return all_.front();
}

}  // namespace railyard::bond

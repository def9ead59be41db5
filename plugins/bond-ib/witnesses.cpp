#include "plugins/bond-ib/witnesses.hpp"

#include <algorithm>

namespace railyard::bond {

Witness* Witnesses::find(const platform::IpAddress& address) {
    const auto found = std::ranges::find(all_, address, &Witness::address);
    return found != all_.end() ? &*found : nullptr;
}

bool Witnesses::has_shown_life_since(TimePoint time) const {
    return !all_.empty() && all_.front().last_alive > std::max(time, TimePoint{});
}

Witness& Witnesses::add(const platform::IpAddress& address) {
    if (Witness* known = find(address)) return *known;
    if (all_.size() == most) all_.pop_back();
    return all_.emplace_back(Witness{address});
}

Witness& Witnesses::shows_life(const platform::IpAddress& address, TimePoint now) {
    Witness* witness = &add(address);
    witness->last_alive = now;
    std::rotate(all_.data(), witness, witness + 1);
    return all_.front();
}

}  // namespace railyard::bond

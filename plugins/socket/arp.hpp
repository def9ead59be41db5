// Cards on one subnet. With stock settings Linux lets any of them answer ARP for all, so that one carries
// everything.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "plugins/socket/loop.hpp"

namespace railyard::socklnd {

class ArpSettings {
public:
    /// With `may_fix` it changes the settings, until the last interface that needs them is gone. Otherwise it
    /// only warns.
    ArpSettings(const Loop& loop, bool may_fix) : loop_{loop}, may_fix_{may_fix} {}

    /// `devices` have IPv4 addresses on one subnet.
    void check(const std::vector<std::string>& devices);

private:
    class Change;

    const Loop& loop_;
    bool may_fix_;
    std::set<std::shared_ptr<const Change>> changes_;
};

}  // namespace railyard::socklnd

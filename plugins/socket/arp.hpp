// Cards on one subnet. With stock settings Linux lets any of them answer ARP for all, so that one carries
// everything.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "plugins/socket/loop.hpp"

namespace railyard::socklnd {

class ArpSettings {
public:
    /// With `may_fix` it changes the settings, until it is destroyed. Otherwise it only warns.
    ArpSettings(const Loop& loop, bool may_fix) : loop_{loop}, may_fix_{may_fix} {}
    ArpSettings(const ArpSettings&) = delete;
    ArpSettings& operator=(const ArpSettings&) = delete;
    ~ArpSettings();

    /// `devices` have IPv4 addresses on one subnet.
    void check(const std::vector<std::string>& devices);

private:
    const Loop& loop_;
    bool may_fix_;
    std::map<std::string, int> originals_;  ///< By the sysctl's name.
};

}  // namespace railyard::socklnd

// Turns what LNet's files say into a Config, and gives the reason for whatever does not apply.
#pragma once

#include <set>

#include "importer/drivers.hpp"
#include "importer/site.hpp"

namespace railyard::importer {

/// Its functions throw Failure for a value that can only be a slip.
class Adopter {
public:
    Adopter(Site site, const Drivers& drivers);

    /// Once.
    [[nodiscard]] Config adopt();
    /// Puts the options of the net's kernel module before its own tunables.
    void add_module_options(NetConfig& net);
    /// For modprobe files that set up LNet but have no `networks`.
    void add_default_net(Config& config);
    /// When there are no more nets.
    [[nodiscard]] Notes finish() &&;

private:
    void adopt_global(const TunableConfig& global, Config& config);
    [[nodiscard]] NetConfig adopt_net(NetConfig net);
    void adopt_bond(const Bond& bond, Config& config);
    void note_changes(const NetConfig& net, const ry_lnd& driver);
    void note_possible_router(const Config& config);

    Site site_;
    const Drivers& drivers_;
    std::set<std::string_view> used_modules_;
};

}  // namespace railyard::importer

// The drivers whose settings a configuration is read against.
#pragma once

#include <vector>

#include "engine/drivers/loader.hpp"
#include "railyard/address.hpp"

namespace railyard::importer {

struct Drivers {
    /// Those that a node would find.
    [[nodiscard]] static Drivers load();

    /// Of a net's name, or null.
    [[nodiscard]] const ry_lnd* serving(std::string_view net) const;

    std::vector<engine::Plugin> plugins;  ///< They keep `tables` loaded.
    std::vector<const ry_lnd*> tables;
    std::vector<NetType> net_types;
};

}  // namespace railyard::importer

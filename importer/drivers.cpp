#include "importer/drivers.hpp"

#include "conf/lnet_names.hpp"
#include "conf/resolve.hpp"

namespace railyard::importer {

Drivers Drivers::load() {
    Drivers drivers;
    drivers.plugins = engine::load_plugins(engine::plugin_folders());
    for (const engine::Plugin& plugin : drivers.plugins) {
        if (plugin.driver) drivers.tables.push_back(plugin.driver->table);
    }
    drivers.net_types = conf::net_types_of(drivers.tables);
    return drivers;
}

const ry_lnd* Drivers::serving(std::string_view net) const {
    for (const ry_lnd* table : tables) {
        for (const ry_net_type& type : std::span{table->net_types, table->net_type_count}) {
            if (type.name == conf::type_of_net(net)) return table;
        }
    }
    return nullptr;
}

}  // namespace railyard::importer

#include "plugins/kit/driver.hpp"
#include "plugins/ptl4/interface.hpp"

const ry_lnd* ry_lnd_entry() {
    using namespace railyard;
    static constexpr ry_net_type net_type{"ptlf", ptl4::net_type, RY_ADDRESS_NUMBER};
    static const ry_lnd table = kit::table_of<ptl4::Interface>({
        .name = "ptl4",
        .summary = ptl4::summary(),
        .net_types = {&net_type, 1},
        .tunables = ptl4::tunables(),
        .tune = [](ry_setting* values) { ptl4::tune(values, ptl4::is_software_provider()); },
    });
    return &table;
}

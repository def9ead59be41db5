#include "plugins/kit/driver.hpp"
#include "plugins/socket/interface.hpp"

const ry_lnd* ry_lnd_entry() {
    using namespace railyard;
    static constexpr ry_net_type net_type{"tcp", wire::tcp_type, RY_ADDRESS_IP};
    static const ry_lnd table = kit::table_of<socklnd::Interface>({
        .name = "socket",
        .summary = "TCP, in the protocol of the kernel's socklnd",
        .net_types = {&net_type, 1},
        .tunables = socklnd::tunables(),
        .tune = socklnd::tune,
    });
    return &table;
}

#include "plugins/kit/driver.hpp"
#include "plugins/o2ib/interface.hpp"

const ry_lnd* ry_lnd_entry() {
    using namespace railyard;
    static constexpr ry_net_type net_type{"o2ib", wire::o2ib_type, RY_ADDRESS_IP};
    static const ry_lnd table = kit::table_of<o2ib::Interface>({
        .name = "o2ib",
        .summary = "InfiniBand and RoCE, in the protocol of the kernel's o2iblnd",
        .net_types = {&net_type, 1},
        .tunables = o2ib::tunables(),
        .tune = o2ib::tune,
    });
    return &table;
}

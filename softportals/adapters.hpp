// Which network device an adapter's number stands for.
#pragma once

#include <portals4.h>

#include <optional>
#include <string>

namespace railyard::softportals {

struct Adapter {
    std::string device;
    ptl_nid_t nid = 0;  ///< Its first IPv4 address, or 0.
};

[[nodiscard]] std::optional<Adapter> find_adapter(ptl_interface_t number);

}  // namespace railyard::softportals

#pragma once

#include "tests/sim/driver/interface.hpp"
#include "wire/header.hpp"
#include "wire/nid.hpp"

namespace railyard::sim {

/// A plain PUT for `deliver_late`, which takes no connection, so that any number can come from any neighbour.
inline std::shared_ptr<Frame> put_frame(const PeerId& source, const PeerId& last_hop, const PeerId& next_hop,
                                        const PeerId& destination, std::uint32_t length) {
    ry_header header{wire::to_abi(destination.nid, destination.pid),
                     wire::to_abi(source.nid, source.pid),
                     RY_PUT,
                     length,
                     {}};
    wire::no_ack.write_to(header);
    wire::field::PutPortal::set(header, 1);
    return std::make_shared<Frame>(Frame{.header = header,
                                         .length = length,
                                         .payload = std::make_unique<std::byte[]>(length),
                                         .is_late = true,
                                         .last_hop = last_hop,
                                         .next_hop = next_hop});
}

}  // namespace railyard::sim

// What a host's config need not say, since the lab's cables say it.
#pragma once

#include <cstddef>
#include <string>

#include "drill/plan/topology.hpp"

namespace railyard::drill {

/// Moves the address of each bond's first slave to the bond. Then, unless the host's config names interfaces,
/// puts each of its ports and bonds on the net of its rail. Throws Failure.
void wire_interfaces(Topology& topology, std::size_t host, const std::string& place);

/// Unless the host has routes or is a router, gives it one to each far net of each router that it is beside.
void wire_routes(Topology& topology, std::size_t host);

/// The devices of a [[bond]]; none for an entry of another table.
[[nodiscard]] std::vector<std::string> slaves_of(const TableEntry& entry);

}  // namespace railyard::drill

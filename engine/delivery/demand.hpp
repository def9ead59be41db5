// What a PUT's or a GET's header asks of the target's portals.
#pragma once

#include "engine/portals/entry.hpp"
#include "wire/header.hpp"

namespace railyard::engine {

[[nodiscard]] inline Demand demand_of(const ry_header& header, const Peer& peer, Portal portal) {
    namespace field = wire::field;
    if (header.type == RY_GET) {
        return {&peer,
                portal,
                Access::get,
                field::MatchBits::get(header),
                0,
                Bytes{field::GetOffset::get(header)},
                Bytes{field::GetLength::get(header)}};
    }
    return {&peer,
            portal,
            Access::put,
            field::MatchBits::get(header),
            field::PutHeaderData::get(header),
            Bytes{field::PutOffset::get(header)},
            Bytes{header.payload_length}};
}

}  // namespace railyard::engine

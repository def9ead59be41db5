// What the C API's handles and values are in C++.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "library/guard.hpp"
#include "railyard/railyard.h"
#include "railyard/railyard.hpp"

// NOLINTBEGIN(readability-identifier-naming): C names them.
struct railyard_node {
    railyard::Node node;
    std::optional<railyard::ControlSocket> control{};
    std::optional<railyard::MetricsServer> metrics{};
};

struct railyard_region {
    railyard::Region region;
    const void* start;
};

struct railyard_counter {
    railyard::Counter counter;
};

struct railyard_endpoint {
    railyard::Endpoint endpoint;
};

struct railyard_stream {
    railyard::Stream stream;
};

struct railyard_listener {
    railyard::StreamListener listener;
};
// NOLINTEND(readability-identifier-naming)

namespace railyard::c {

[[nodiscard]] inline PeerId from_c(const railyard_peer& peer) {
    if (peer.nid[0] > sizeof peer.nid - 8)
        refuse("peer", "holds no NID", "take it from add_peer or an event");
    return {Nid{std::to_array(peer.nid)}, Pid{peer.pid}, Incarnation{peer.incarnation}};
}

[[nodiscard]] inline railyard_peer to_c(const PeerId& peer) {
    railyard_peer plain{
        {}, static_cast<std::uint32_t>(peer.pid), static_cast<std::uint64_t>(peer.incarnation)};
    std::ranges::copy(peer.nid.large_form(), plain.nid);
    return plain;
}

// The enums of the two APIs have the same numbers, so a cast converts them.
constexpr bool is_twin(auto ours, auto theirs) { return static_cast<int>(ours) == static_cast<int>(theirs); }
static_assert(is_twin(Errc::no_resources, RAILYARD_NO_RESOURCES) &&
              is_twin(Errc::protocol, RAILYARD_PROTOCOL));
static_assert(is_twin(LogLevel::error, RAILYARD_LOG_ERROR) && is_twin(Outcome::unknown, RAILYARD_UNKNOWN));
static_assert(is_twin(first_reserved_portal, RAILYARD_FIRST_RESERVED_PORTAL));
static_assert(is_twin(EventKind::atomic_received, RAILYARD_ATOMIC_RECEIVED));
static_assert(is_twin(AtomicOp::product, RAILYARD_PRODUCT) && is_twin(AtomicType::f64, RAILYARD_F64));
static_assert(is_twin(Access::put, RAILYARD_POST_PUT) && is_twin(Access::get, RAILYARD_POST_GET) &&
              is_twin(Access::atomic, RAILYARD_POST_ATOMIC));

}  // namespace railyard::c

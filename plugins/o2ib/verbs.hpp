// Owners for rdma-core's objects, and its failures in words.
//
// Whatever sets something up throws Failure. The interface, the link and the connection catch it.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "plugins/kit/notes.hpp"
#include "railyard/error.hpp"
#include "railyard/lnd.h"

namespace railyard::o2ib {

template <auto Destroy>
struct Destroyer {
    void operator()(auto* object) const noexcept { Destroy(object); }
};
template <typename T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

/// ibv_dealloc_mw is static, so it cannot name a type that several files share.
inline void free_window(ibv_mw* window) { ibv_dealloc_mw(window); }

using Window = Owned<ibv_mw, free_window>;
using EventChannel = Owned<rdma_event_channel, rdma_destroy_event_channel>;
using CmId = Owned<rdma_cm_id, rdma_destroy_id>;
using Registration = Owned<ibv_mr, ibv_dereg_mr>;

/// Throws, with a cure where one is known. `doing` is such as "cannot make a queue pair".
[[noreturn]] void fail(std::string_view doing, int error_number = errno);

template <typename T>
T* need(T* made, std::string_view doing) {
    if (made == nullptr) fail(doing);
    return made;
}

/// For calls that return an errno, and those that return -1 and set it.
inline void need_success(int result, std::string_view doing) {
    if (result != 0) fail(doing, result > 0 ? result : errno);
}

void make_nonblocking(int descriptor);
[[nodiscard]] CmId make_id(rdma_event_channel& channel, void* context);
/// Fails if this host's kernel LNet has `nid`, or may have. `own_port` is where we listen, or 0.
[[nodiscard]] Result<void> keep_clear_of_kernel(rdma_event_channel& channel, const ry_nid& nid,
                                                std::uint16_t own_port);
/// The NID must be of IPv4.
[[nodiscard]] sockaddr_in address_of(const ry_nid& nid, std::uint16_t port);
/// Returns an errno, or 0.
[[nodiscard]] int bind_id(rdma_cm_id& id, const ry_nid& nid, std::uint16_t port);

/// A copy of an event of the connection manager. An id cannot be destroyed while an original is held.
struct CmEvent {
    explicit CmEvent(const rdma_cm_event& event);
    [[nodiscard]] std::span<const std::uint8_t> data() const { return std::span{bytes}.first(size); }

    rdma_cm_event_type type;
    int status;
    rdma_cm_id* id;
    unsigned reads;  ///< That the peer will both make and serve.
    std::array<std::uint8_t, 256> bytes{};
    std::size_t size = 0;
};

using kit::Fault;

[[nodiscard]] Fault fault_of(ibv_wc_status status);

}  // namespace railyard::o2ib

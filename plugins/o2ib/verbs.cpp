#include "plugins/o2ib/verbs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include "platform/descriptor.hpp"
#include "platform/kernel_lnet.hpp"

namespace railyard::o2ib {

void fail(std::string_view doing, int error_number) {
    Error error = platform::system_error(doing, error_number);
    rlimit locked{};
    const bool is_limited = ::getrlimit(RLIMIT_MEMLOCK, &locked) == 0 && locked.rlim_cur != RLIM_INFINITY;
    // A limit of 0 shows as EPERM.
    if (is_limited && (error_number == ENOMEM || (error_number == EPERM && locked.rlim_cur == 0))) {
        error.code = Errc::no_resources;
        error.cause += fmt::format("; this process may lock only {} KiB of memory", locked.rlim_cur / 1024);
        error.cure =
            "raise the limit: `ulimit -l unlimited`, `memlock` in /etc/security/limits.conf, or "
            "LimitMEMLOCK=infinity for a systemd service";
    } else if (error.code == Errc::not_permitted) {
        error.cure =
            "give this user read and write access to /dev/infiniband/rdma_cm and uverbs*, as rdma-core's "
            "udev rules do; pass those devices into a container";
    }
    throw Failure{std::move(error)};
}

void make_nonblocking(int descriptor) {
    need_success(::fcntl(descriptor, F_SETFL, ::fcntl(descriptor, F_GETFL) | O_NONBLOCK),
                 "cannot make a descriptor non-blocking");
}

CmId make_id(rdma_event_channel& channel, void* context) {
    rdma_cm_id* id = nullptr;
    need_success(rdma_create_id(&channel, &id, context, RDMA_PS_TCP), "cannot make an rdma_cm identifier");
    return CmId{id};
}

sockaddr_in address_of(const ry_nid& nid, std::uint16_t port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    std::memcpy(&address.sin_addr, nid.address, sizeof address.sin_addr);
    return address;
}

int bind_id(rdma_cm_id& id, const ry_nid& nid, std::uint16_t port) {
    sockaddr_in address = address_of(nid, port);
    return rdma_bind_addr(&id, reinterpret_cast<sockaddr*>(&address)) == 0 ? 0 : errno;
}

Result<void> keep_clear_of_kernel(rdma_event_channel& channel, const ry_nid& nid,
                                  std::uint16_t own_port) try {
    return platform::keep_clear_of(platform::ko2iblnd, wire::from_abi(nid), [&](std::uint16_t port) {
        const int error_number = port == own_port ? 0 : bind_id(*make_id(channel, nullptr), nid, port);
        return error_number != EADDRINUSE && error_number != EACCES;
    });
} catch (const Failure& failure) {
    return failure.error();
}

CmEvent::CmEvent(const rdma_cm_event& event)
    : type{event.event},
      status{event.status},
      id{event.id},
      reads{std::min(event.param.conn.initiator_depth, event.param.conn.responder_resources)} {
    if (event.param.conn.private_data == nullptr) return;
    size = event.param.conn.private_data_len;
    std::memcpy(bytes.data(), event.param.conn.private_data, size);
}

Fault fault_of(ibv_wc_status status) {
    const auto fault = [&](ry_side side, std::string_view what) {
        return Fault{side, fmt::format("{} ({})", what, ibv_wc_status_str(status))};
    };
    switch (status) {
        case IBV_WC_RETRY_EXC_ERR:
        case IBV_WC_RESP_TIMEOUT_ERR: return fault(RY_SIDE_UNKNOWN, "the peer's adapter does not answer");
        case IBV_WC_WR_FLUSH_ERR: return fault(RY_SIDE_UNKNOWN, "the queue pair broke");
        case IBV_WC_RNR_RETRY_EXC_ERR: return fault(RY_SIDE_REMOTE, "the peer has no receive buffer");
        case IBV_WC_REM_ACCESS_ERR: return fault(RY_SIDE_REMOTE, "the peer has withdrawn its memory");
        case IBV_WC_REM_INV_REQ_ERR:
        case IBV_WC_REM_OP_ERR:
        case IBV_WC_REM_ABORT_ERR:
        case IBV_WC_BAD_RESP_ERR: return fault(RY_SIDE_REMOTE, "the peer's adapter reports an error");
        default: return fault(RY_SIDE_LOCAL, "this host's adapter reports an error");
    }
}

}  // namespace railyard::o2ib

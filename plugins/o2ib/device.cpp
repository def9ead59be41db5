#include "plugins/o2ib/device.hpp"

#include <fmt/core.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <fstream>

namespace railyard::o2ib {
namespace {

constexpr unsigned long word_bits = 8 * sizeof(unsigned long);

template <typename T>
T read_file(const std::string& path, const T& otherwise) {
    T value{};
    return std::ifstream{path} >> value ? value : otherwise;
}

unsigned count_bits(std::string_view hexadecimal) {
    unsigned count = 0;
    for (const char digit : hexadecimal) {
        const std::size_t value = std::string_view{"0123456789abcdef"}.find(digit);
        if (value != std::string_view::npos) count += static_cast<unsigned>(std::popcount(value));
    }
    return count;
}

unsigned limit(int value) { return static_cast<unsigned>(std::max(value, 0)); }

}  // namespace

Device::Device(const rdma_cm_id& bound)
    : context_{need(ibv_open_device(bound.verbs->device), "cannot open the RDMA device")},
      domain_{need(ibv_alloc_pd(context_.get()), "cannot make a protection domain")},
      name_{ibv_get_device_name(context_->device)},
      folder_{"/sys/class/infiniband/" + name_},
      port_{bound.port_num},
      numa_node_{read_file(folder_ + "/device/numa_node", -1)} {
    if (context_->device->transport_type != IBV_TRANSPORT_IB) {
        throw Failure{{Errc::bad_config, fmt::format("{} is neither InfiniBand nor RoCE", name_),
                       "put its interface on a tcp net"}};
    }
    ibv_device_attr facts{};
    need_success(ibv_query_device(context_.get(), &facts), "cannot query the RDMA device");
    limits_ = {
        .work_requests = limit(facts.max_qp_wr),
        .completions = limit(facts.max_cqe),
        .scatter_entries =
            limit(facts.max_sge_rd > 0 ? std::min(facts.max_sge, facts.max_sge_rd) : facts.max_sge),
        .reads = limit(std::min(facts.max_qp_rd_atom, facts.max_qp_init_rd_atom)),
        .shared_receives = facts.max_srq > 0 ? limit(facts.max_srq_wr) : 0,
    };
    // Some drivers advertise windows that they then cannot make.
    has_windows_ =
        (facts.device_cap_flags & (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)) != 0 &&
        Window{ibv_alloc_mw(domain_.get(), IBV_MW_TYPE_2)} != nullptr;
    make_nonblocking(context_->async_fd);
    query_port();
}

std::string Device::port_folder() const { return fmt::format("{}/ports/{}", folder_, port_); }

bool Device::carries(const rdma_cm_id& id) const {
    return id.verbs != nullptr && id.port_num == port_ && name_ == ibv_get_device_name(id.verbs->device);
}

int Device::completion_vector(std::uint32_t choice) const {
    // Drivers give their first vectors to the processors that are nearest to the card.
    const unsigned near = count_bits(read_file<std::string>(folder_ + "/device/local_cpus", ""));
    return static_cast<int>(choice % std::max(1U, std::min(near, limit(context_->num_comp_vectors))));
}

void Device::query_port() {
    ibv_port_attr port{};
    is_active_ = ibv_query_port(context_.get(), port_, &port) == 0 && port.state == IBV_PORT_ACTIVE;
    if (is_active_)
        bits_per_second_ = static_cast<std::uint64_t>(read_file(port_folder() + "/rate", 0.0) * 1e9);
}

std::optional<DeviceEvent> Device::next_event() {
    ibv_async_event original{};
    errno = 0;
    if (ibv_get_async_event(context_.get(), &original) != 0) {
        if (errno == EAGAIN || errno == EINTR) return std::nullopt;
        return DeviceEvent{IBV_EVENT_DEVICE_FATAL};
    }
    DeviceEvent event{original.event_type};
    switch (event.type) {
        case IBV_EVENT_QP_FATAL:
        case IBV_EVENT_QP_REQ_ERR:
        case IBV_EVENT_QP_ACCESS_ERR:
        case IBV_EVENT_QP_LAST_WQE_REACHED: event.queue_pair = original.element.qp->qp_num; break;
        case IBV_EVENT_PORT_ERR:
            if (original.element.port_num == port_) is_active_ = false;
            break;
        case IBV_EVENT_PORT_ACTIVE: query_port(); break;
        default: break;
    }
    ibv_ack_async_event(&original);
    return event;
}

NearDevice::NearDevice(const Device& device) {
    constexpr unsigned long mask_bits = 8 * sizeof(NodeMask);
    const auto node = static_cast<unsigned long>(device.numa_node());
    if (node >= mask_bits ||
        ::syscall(SYS_get_mempolicy, &old_mode_, old_nodes_.data(), mask_bits, nullptr, 0) != 0)
        return;
    NodeMask nodes{};
    nodes[node / word_bits] = 1UL << node % word_bits;
    is_changed_ = ::syscall(SYS_set_mempolicy, MPOL_PREFERRED, nodes.data(), mask_bits) == 0;
}

NearDevice::~NearDevice() {
    if (is_changed_) ::syscall(SYS_set_mempolicy, old_mode_, old_nodes_.data(), 8 * sizeof(NodeMask));
}

}  // namespace railyard::o2ib

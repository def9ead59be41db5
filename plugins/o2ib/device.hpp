// One port of an adapter, opened for one interface alone.
//
// librdmacm's own context is shared by the whole process, and so are its asynchronous events: one node
// would take another's. So we open the adapter once more, and move queue pairs between states ourselves.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "plugins/o2ib/terms.hpp"
#include "plugins/o2ib/verbs.hpp"

namespace railyard::o2ib {

struct DeviceEvent {
    ibv_event_type type{};
    std::uint32_t queue_pair = 0;  ///< Not 0 if that queue pair has broken.
};

class Device {
public:
    /// The one that `bound` has its address on.
    explicit Device(const rdma_cm_id& bound);

    [[nodiscard]] ibv_context& context() const { return *context_; }
    [[nodiscard]] ibv_pd& domain() const { return *domain_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const DeviceLimits& limits() const { return limits_; }
    [[nodiscard]] bool has_windows() const { return has_windows_; }
    [[nodiscard]] int numa_node() const { return numa_node_; }
    [[nodiscard]] std::string port_folder() const;
    [[nodiscard]] bool carries(const rdma_cm_id& id) const;
    /// One whose interrupt is on the adapter's NUMA node. `choice` spreads nodes over those.
    [[nodiscard]] int completion_vector(std::uint32_t choice) const;

    /// Asks the adapter for what the next two give.
    void query_port();
    [[nodiscard]] bool is_active() const { return is_active_; }
    [[nodiscard]] std::uint64_t bits_per_second() const { return bits_per_second_; }

    [[nodiscard]] std::optional<DeviceEvent> next_event();

private:
    Owned<ibv_context, ibv_close_device> context_;
    Owned<ibv_pd, ibv_dealloc_pd> domain_;
    std::string name_;
    std::string folder_;
    std::uint8_t port_;
    DeviceLimits limits_;
    bool has_windows_ = false;
    bool is_active_ = false;
    int numa_node_ = -1;
    std::uint64_t bits_per_second_ = 0;
};

/// While it lives, this thread's new pages come from the adapter's NUMA node: ours, and the provider's.
class NearDevice {
public:
    explicit NearDevice(const Device& device);
    NearDevice(const NearDevice&) = delete;
    NearDevice& operator=(const NearDevice&) = delete;
    ~NearDevice();

private:
    using NodeMask = std::array<unsigned long, 16>;

    bool is_changed_ = false;
    int old_mode_ = 0;
    NodeMask old_nodes_{};
};

}  // namespace railyard::o2ib

// The software provider's adapters, which are network devices.
#include "plugins/ptl4/soft.hpp"

#include <portals4_soft.h>

#include "platform/device.hpp"
#include "platform/link_monitor.hpp"
#include "wire/bytes.hpp"

namespace railyard::ptl4 {
namespace {

class NetworkDevice final : public Device {
public:
    NetworkDevice(std::optional<std::uint32_t> number, const std::string& name)
        : number_{number}, name_{number ? "" : name} {}

    DeviceState look() override {
        monitor_.update().value();
        if (number_ && monitor_.find(name_).index == 0 && !find_name()) return {};
        const platform::InterfaceState seen = monitor_.find(name_, AF_INET);
        if (seen.index == 0 || seen.device != name_) return {};
        if (number_) number_ = PTL_SOFT_ADAPTER_OF(seen.index);
        if (!seen.address) return {.state = RY_NI_NO_ADDRESS};

        const DeviceState before = state_;
        state_.state = seen.is_up ? RY_NI_UP : RY_NI_DOWN;
        state_.adapter = PTL_SOFT_ADAPTER_OF(seen.index);
        state_.address = wire::load<std::uint32_t>(seen.address->bytes().data(), wire::ByteOrder::big);
        state_.prefix_bits = seen.prefix_bits;
        // Asking waits for the kernel's lock on all devices, so never ask when a rail has just failed.
        if (seen.is_up && state_ != before) {
            state_.bits_per_second = platform::bits_per_second(name_);
            state_.numa_node = platform::numa_node(name_);
        }
        return state_;
    }

    [[nodiscard]] int descriptor() const override { return monitor_.descriptor(); }

private:
    /// A number stays with its first device, even if that is renamed, and then with any that takes its name.
    /// Otherwise the loss of one device would renumber the others.
    bool find_name() {
        std::array<char, 16> name{};
        if (!number_ || PtlSoftDeviceName(*number_, name.data()) != PTL_OK) return false;
        name_ = name.data();
        return true;
    }

    platform::LinkMonitor monitor_ = platform::LinkMonitor::create().value();
    std::optional<std::uint32_t> number_;
    std::string name_;
    DeviceState state_;
};

}  // namespace

std::unique_ptr<Device> make_network_device(std::optional<std::uint32_t> number, const std::string& name) {
    return std::make_unique<NetworkDevice>(number, name);
}

}  // namespace railyard::ptl4

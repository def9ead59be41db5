#include "plugins/ptl4/provider.hpp"

#include <fmt/core.h>

#include "platform/signals_blocked.hpp"
#include "plugins/ptl4/library.hpp"
#include "plugins/ptl4/staged.hpp"
#include "railyard/error.hpp"
#include "wire/number_text.hpp"

#ifdef PTL_SOFT
#include "plugins/ptl4/soft.hpp"
#endif

namespace railyard::ptl4 {
namespace {

std::optional<std::uint32_t> adapter_number(const std::string& name) {
    if (name.empty()) return PTL_IFACE_DEFAULT;
    return wire::number_from<std::uint16_t>(name);
}

}  // namespace

#ifdef PTL_SOFT

bool is_software_provider() { return true; }

const char* summary() { return "Portals 4, on a software provider over TCP: for development, drills and CI"; }

std::unique_ptr<Device> find_device(const std::string& name) {
    return make_network_device(adapter_number(name), name);
}

#else

namespace {

class FixedDevice final : public Device {
public:
    explicit FixedDevice(std::uint32_t number) : number_{number} {}
    DeviceState look() override { return {.state = RY_NI_UP, .adapter = number_}; }
    [[nodiscard]] int descriptor() const override { return -1; }

private:
    std::uint32_t number_;
};

}  // namespace

bool is_software_provider() { return false; }

const char* summary() { return "Portals 4, on " PORTALS_LIBRARY; }

std::unique_ptr<Device> find_device(const std::string& name) {
    if (const auto number = adapter_number(name)) return std::make_unique<FixedDevice>(*number);
    throw Failure{{Errc::bad_config, fmt::format("'{}' is not the number of a Portals adapter", name),
                   "name adapters by number, as in ptlf0(0),ptlf1(1)"}};
}

#endif

std::unique_ptr<Adapter> open_adapter(std::uint32_t number, std::uint32_t pid, const Settings& settings) {
    const platform::SignalsBlocked blocked;  // For the library's own threads.
    auto library = std::make_unique<Library>(number, pid, settings);
#ifdef PTL_SOFT
    if (!settings.is_staged) return make_direct(std::move(library));
#endif
    return make_staged(std::move(library), settings.threads);
}

}  // namespace railyard::ptl4

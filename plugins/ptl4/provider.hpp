// All that depends on which Portals library the plugin was built with.
#pragma once

#include <memory>
#include <string>

#include "plugins/ptl4/adapter.hpp"
#include "plugins/ptl4/settings.hpp"

namespace railyard::ptl4 {

[[nodiscard]] bool is_software_provider();
/// A line for `plugin list`, which names the library.
[[nodiscard]] const char* summary();

struct DeviceState {
    ry_ni_state state = RY_NI_ABSENT;
    std::uint32_t adapter = 0;  ///< For PtlNIInit.
    std::uint32_t address = 0;  ///< If it changes, so does the adapter's nid.
    unsigned prefix_bits = 0;
    int numa_node = -1;
    std::uint64_t bits_per_second = 0;

    friend bool operator==(const DeviceState&, const DeviceState&) = default;
};

/// What a name in a net's `interfaces` stands for. Portals has no link events, so only the software
/// provider's adapters, which are network devices, ever change.
class Device {
public:
    virtual ~Device() = default;
    /// Throws Failure.
    [[nodiscard]] virtual DeviceState look() = 0;
    /// Readable when it is time to look again; -1 for never.
    [[nodiscard]] virtual int descriptor() const = 0;
};

/// These throw Failure. `pid` is Portals' own, or 0 for any.
[[nodiscard]] std::unique_ptr<Device> find_device(const std::string& name);
[[nodiscard]] std::unique_ptr<Adapter> open_adapter(std::uint32_t number, std::uint32_t pid,
                                                    const Settings& settings);

}  // namespace railyard::ptl4

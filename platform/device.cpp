#include "platform/device.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <fstream>

#include "platform/descriptor.hpp"

namespace railyard::platform {
namespace {

bool ask_ethtool(const std::string& device, void* command) {
    const Descriptor socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    ifreq request{};
    device.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = static_cast<char*>(command);
    return socket && ::ioctl(socket.get(), SIOCETHTOOL, &request) == 0;
}

}  // namespace

std::optional<bool> has_carrier(const std::string& device) {
    ethtool_value command{ETHTOOL_GLINK, 0};
    return ask_ethtool(device, &command) ? std::optional{command.data != 0} : std::nullopt;
}

std::uint64_t bits_per_second(const std::string& device) {
    ethtool_cmd command{};
    command.cmd = ETHTOOL_GSET;
    if (!ask_ethtool(device, &command)) return 0;
    const std::uint32_t megabits = std::uint32_t{command.speed_hi} << 16U | command.speed;
    return megabits == static_cast<std::uint32_t>(SPEED_UNKNOWN) ? 0 : std::uint64_t{megabits} * 1'000'000;
}

int mtu(const std::string& device) {
    const Descriptor socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    ifreq request{};
    device.copy(request.ifr_name, IFNAMSIZ - 1);
    return socket && ::ioctl(socket.get(), SIOCGIFMTU, &request) == 0 ? request.ifr_mtu : 0;
}

int numa_node(const std::string& device) {
    int node = -1;
    return std::ifstream{"/sys/class/net/" + device + "/device/numa_node"} >> node ? node : -1;
}

}  // namespace railyard::platform

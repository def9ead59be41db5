#include "platform/kernel_lnet.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace railyard::platform {
namespace {

std::string in_modules(const char* path) { return std::string{"/sys/module/"} + path; }
bool is_loaded(const char* module) { return ::access(in_modules(module).c_str(), F_OK) == 0; }

template <typename T>
T module_parameter(const char* path, const T& otherwise) {
    T value{};
    return path != nullptr && std::ifstream{in_modules(path)} >> value ? value : otherwise;
}

/// Without 0@lo. Nothing, unless debugfs is mounted and this process may read it.
std::optional<std::vector<Nid>> kernel_nids() {
    std::ifstream table{"/sys/kernel/debug/lnet/nis"};
    if (!table) return std::nullopt;
    std::vector<Nid> nids;
    for (std::string row; std::getline(table, row);) {
        const std::string name = row.substr(0, row.find(' '));
        if (name.find('@') == std::string::npos) continue;
        if (const auto nid = Nid::parse(name); nid && *nid != Nid::loopback()) nids.push_back(*nid);
    }
    return nids;
}

Error kernels_claim(std::string cause, const char* other_cure = "") {
    return {
        Errc::address_in_use, std::move(cause),
        fmt::format("towards kernels, and any peer with PID 12345, give Railyard a spare address; towards "
                    "Railyard peers, give both ends another PID with `--pid N` or `--pid auto`{}",
                    other_cure)};
}

Error not_started(const Nid& nid) {
    return kernels_claim(
        fmt::format("this host's kernel LNet is loaded but has no net yet, and may take {}", nid.to_string()),
        "; start the kernel's LNet first, or unload it");
}

/// It loads a driver when it first starts a net of its type.
bool has_any_driver() {
    constexpr std::array drivers{"ksocklnd", "ko2iblnd", "kkfilnd", "kefalnd", "kgnilnd", "kptl4lnd"};
    return std::ranges::any_of(drivers, is_loaded);
}

}  // namespace

Result<void> keep_clear_of(const KernelDriver& driver, const Nid& nid, const PortProbe& is_free) {
    if (!is_loaded("lnet")) return {};
    if (const auto nids = kernel_nids()) {
        if (nids->empty()) return not_started(nid);
        const auto owned = std::ranges::find_if(*nids, [&](const Nid& other) {
            return other.net().type == nid.net().type && std::ranges::equal(other.address(), nid.address());
        });
        if (owned == nids->end()) return {};
        return kernels_claim(fmt::format("this host's kernel LNet owns {}", owned->to_string()));
    }

    if (!has_any_driver()) return not_started(nid);
    if (!is_loaded(driver.module)) return {};
    // It listens wherever it has a NID.
    const bool listens = module_parameter<std::string>(driver.accept_parameter, "") != "none";
    if (listens && is_free(module_parameter(driver.port_parameter, driver.standard_port))) return {};
    return kernels_claim(fmt::format("this host's kernel LNet may own {}", nid.to_string()),
                         "; to show that an address is spare, run as root with debugfs mounted");
}

}  // namespace railyard::platform

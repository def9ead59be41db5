#include "platform/numa.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "wire/nid_range.hpp"

namespace railyard::platform {
namespace {

constexpr std::uint32_t highest_number = 65535;

std::string node_file(const std::string& name) { return "/sys/devices/system/node/" + name; }

/// Such as 0-3,8.
std::vector<std::uint32_t> numbers_in(const std::string& path) {
    std::string text;
    std::ifstream{path} >> text;
    const auto numbers = wire::NumberRange::parse("[" + text + "]", highest_number);
    return numbers ? numbers->list() : std::vector<std::uint32_t>{};
}

}  // namespace

std::vector<std::vector<std::uint8_t>> numa_distances() {
    const std::vector<std::uint32_t> nodes = numbers_in(node_file("online"));
    std::vector<std::vector<std::uint8_t>> distances(nodes.empty() ? 0 : std::ranges::max(nodes) + 1);
    for (const std::uint32_t from : nodes) {
        std::ifstream row{node_file("node" + std::to_string(from) + "/distance")};
        distances[from].resize(distances.size());
        for (const std::uint32_t to : nodes) {
            if (unsigned distance = 0; row >> distance)
                distances[from][to] = static_cast<std::uint8_t>(distance);
        }
    }
    return distances;
}

int bound_numa_node() {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return -1;
    for (const std::uint32_t node : numbers_in(node_file("online"))) {
        const auto cpus = numbers_in(node_file("node" + std::to_string(node) + "/cpulist"));
        const auto count =
            std::ranges::count_if(cpus, [&](std::uint32_t cpu) { return CPU_ISSET(cpu, &allowed); });
        if (count == CPU_COUNT(&allowed)) return static_cast<int>(node);
    }
    return -1;
}

int numa_node_at(const void* address) {
    // With no nodes to move to, it only asks; and unlike get_mempolicy, it faults no page in.
    int node = -1;
    return ::syscall(SYS_move_pages, 0, 1UL, &address, nullptr, &node, 0) == 0 ? std::max(node, -1) : -1;
}

}  // namespace railyard::platform

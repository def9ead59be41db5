#include "drill/plan/topology.hpp"

#include <fmt/core.h>
#include <net/if.h>

#include <algorithm>
#include <cctype>

namespace railyard::drill {

std::vector<std::size_t> Topology::ports_of(const Part& part) const {
    std::vector<std::size_t> found;
    for (std::size_t index = 0; index < ports.size(); ++index) {
        const Port& port = ports[index];
        if (part.host.value_or(port.host) == port.host && part.rail.value_or(port.rail) == port.rail)
            found.push_back(index);
    }
    return found;
}

bool Topology::overlap(const Part& a, const Part& b) const {
    const std::vector<std::size_t> own = ports_of(a);
    return std::ranges::find_first_of(own, ports_of(b)) != own.end();
}

std::string Topology::name_of(const Part& part) const {
    if (!part.rail) return part.host ? hosts[*part.host].name : "every rail";
    const std::string& rail = rails[*part.rail].name;
    return part.host ? fmt::format("{} of {}", rail, hosts[*part.host].name) : rail;
}

std::string lab_address(std::size_t subnet, std::size_t number) {
    return fmt::format("198.18.{}.{}", subnet, number);
}

bool is_plain_name(std::string_view name) {
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
    return !name.empty() && name.size() < IFNAMSIZ &&
           std::isalpha(static_cast<unsigned char>(name[0])) != 0 && std::ranges::all_of(name, is_plain);
}

}  // namespace railyard::drill

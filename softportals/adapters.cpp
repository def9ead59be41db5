#include "softportals/adapters.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <portals4_soft.h>

#include <map>
#include <memory>

namespace railyard::softportals {

std::optional<Adapter> find_adapter(ptl_interface_t number) {
    ifaddrs* first = nullptr;
    if (::getifaddrs(&first) != 0) return std::nullopt;
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, ::freeifaddrs};

    std::map<std::string, ptl_nid_t> cards;
    std::map<std::string, ptl_nid_t> loopbacks;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
        const std::string name = entry->ifa_name;
        if (name.find(':') != std::string::npos) continue;  // An alias.
        const ptl_nid_t nid = ntohl(reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr.s_addr);
        if (number == PTL_SOFT_ADAPTER_OF(::if_nametoindex(entry->ifa_name))) return Adapter{name, nid};
        ((entry->ifa_flags & IFF_LOOPBACK) != 0 ? loopbacks : cards).emplace(name, nid);
    }
    const auto& numbered = cards.empty() ? loopbacks : cards;
    if (number >= numbered.size()) return std::nullopt;
    const auto& [name, nid] = *std::next(numbered.begin(), number);
    return Adapter{name, nid};
}

}  // namespace railyard::softportals

#include "softportals/adapters.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <portals4_soft.h>

#include <array>
#include <memory>
#include <set>

namespace railyard::softportals {

std::optional<Adapter> find_adapter(ptl_interface_t number) {
    ifaddrs* first = nullptr;
    if (::getifaddrs(&first) != 0) return std::nullopt;
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, ::freeifaddrs};

    std::set<std::string> cards;
    std::set<std::string> loopbacks;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_PACKET) continue;
        const auto& link = *reinterpret_cast<const sockaddr_ll*>(entry->ifa_addr);
        if (link.sll_hatype == ARPHRD_ETHER || link.sll_hatype == ARPHRD_INFINIBAND)
            cards.emplace(entry->ifa_name);
        if (link.sll_hatype == ARPHRD_LOOPBACK) loopbacks.emplace(entry->ifa_name);
    }
    const auto& numbered = cards.empty() ? loopbacks : cards;
    Adapter adapter;
    if (number < numbered.size()) {
        adapter.device = *std::next(numbered.begin(), number);
    } else if (std::array<char, IF_NAMESIZE> name{};
               number > PTL_SOFT_ADAPTER_OF(0) &&
               ::if_indextoname(number - PTL_SOFT_ADAPTER_OF(0), name.data()) != nullptr) {
        adapter.device = name.data();
    } else {
        return std::nullopt;
    }
    for (const ifaddrs* entry = first; entry != nullptr && adapter.nid == 0; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET ||
            entry->ifa_name != adapter.device)
            continue;
        adapter.nid = ntohl(reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr.s_addr);
    }
    return adapter;
}

}  // namespace railyard::softportals

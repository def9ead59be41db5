#include "platform/links.hpp"

#include <ifaddrs.h>

#include <algorithm>
#include <memory>

namespace railyard::platform {

std::vector<std::string> interface_names() {
    ifaddrs* first = nullptr;
    if (::getifaddrs(&first) != 0) return {};
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, ::freeifaddrs};
    std::vector<std::string> names;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (std::ranges::find(names, entry->ifa_name) == names.end()) names.emplace_back(entry->ifa_name);
    }
    return names;
}

}  // namespace railyard::platform

#include "platform/host_name.hpp"

#include <netdb.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "platform/descriptor.hpp"
#include "platform/ip.hpp"

namespace railyard::platform {
namespace {

bool could_be_nid(const addrinfo& entry) {
    if (entry.ai_family == AF_INET) return true;
    const in6_addr& address = reinterpret_cast<const sockaddr_in6*>(entry.ai_addr)->sin6_addr;
    return !IN6_IS_ADDR_LINKLOCAL(&address) && !IN6_IS_ADDR_V4MAPPED(&address);
}

}  // namespace

Result<std::vector<std::string>> addresses_of(const std::string& host) {
    const std::string doing = "cannot look up host '" + host + "'";
    addrinfo hints{};  // No AI_ADDRCONFIG: this host's own addresses may be yet to come.
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* first = nullptr;
    const int code = ::getaddrinfo(host.c_str(), nullptr, &hints, &first);
    if (code == EAI_SYSTEM) return system_error(doing);
    if (code != 0) {
        return Error{Errc::invalid_argument, doing + ": " + ::gai_strerror(code),
                     "try `getent ahosts " + host + "`, or write its address"};
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, ::freeaddrinfo};

    std::vector<std::string> addresses;
    for (const int family : {AF_INET, AF_INET6}) {
        for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
            if (entry->ai_family != family || !could_be_nid(*entry)) continue;
            SocketAddress address;
            std::memcpy(address.get(), entry->ai_addr, std::min(entry->ai_addrlen, SocketAddress::size));
            const std::string text = address.address().to_string();
            if (std::ranges::count(addresses, text) == 0) addresses.push_back(text);
        }
    }
    if (!addresses.empty()) return addresses;
    return Error{Errc::invalid_argument, "host '" + host + "' has only link-local addresses",
                 "give it a global or unique local one, since a NID has no zone"};
}

}  // namespace railyard::platform

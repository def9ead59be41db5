#include "platform/ip.hpp"

#include <arpa/inet.h>

#include <cstring>

namespace railyard::platform {

IpAddress::IpAddress(std::span<const std::uint8_t> bytes) : is_v6_{bytes.size() == 16} {
    std::memcpy(bytes_.data(), bytes.data(), is_v6_ ? 16 : 4);
}

std::string IpAddress::to_string() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    ::inet_ntop(family(), bytes_.data(), text.data(), text.size());
    return text.data();
}

SocketAddress::SocketAddress(const IpAddress& address, std::uint16_t port) {
    if (address.family() == AF_INET6) {
        storage_.v6 = {AF_INET6, htons(port), 0, {}, 0};
        std::memcpy(&storage_.v6.sin6_addr, address.bytes().data(), 16);
    } else {
        storage_.v4 = {AF_INET, htons(port), {}, {}};
        std::memcpy(&storage_.v4.sin_addr, address.bytes().data(), 4);
    }
}

IpAddress SocketAddress::address() const {
    if (storage_.v6.sin6_family == AF_INET6) return IpAddress{storage_.v6.sin6_addr.s6_addr};
    return IpAddress{{reinterpret_cast<const std::uint8_t*>(&storage_.v4.sin_addr), 4}};
}

// Both forms begin with the family and the port.
std::uint16_t SocketAddress::port() const { return ntohs(storage_.v6.sin6_port); }

}  // namespace railyard::platform

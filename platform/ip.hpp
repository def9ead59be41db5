// IPv4 and IPv6 addresses, and the form that socket calls take.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace railyard::platform {

class IpAddress {
public:
    IpAddress() = default;
    /// 4 or 16 bytes, in network order.
    explicit IpAddress(std::span<const std::uint8_t> bytes);

    [[nodiscard]] int family() const { return is_v6_ ? AF_INET6 : AF_INET; }
    [[nodiscard]] std::span<const std::uint8_t> bytes() const { return {bytes_.data(), is_v6_ ? 16U : 4U}; }
    [[nodiscard]] std::string to_string() const;
    friend bool operator==(const IpAddress&, const IpAddress&) = default;

private:
    std::array<std::uint8_t, 16> bytes_{};
    bool is_v6_ = false;
};

class SocketAddress {
public:
    /// Room for a call such as accept() to fill in.
    SocketAddress() = default;
    SocketAddress(const IpAddress& address, std::uint16_t port);

    [[nodiscard]] IpAddress address() const;
    [[nodiscard]] std::uint16_t port() const;

    [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage_); }
    [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage_); }
    static constexpr socklen_t size = sizeof(sockaddr_in6);

private:
    union {
        sockaddr_in6 v6;
        sockaddr_in v4;
    } storage_{};
};

}  // namespace railyard::platform

#include "plugins/bond-ib/lock.hpp"

#include <sys/un.h>

#include <array>
#include <cstddef>

namespace railyard::bond {
namespace {

/// An abstract name, which like the address belongs to the network namespace.
struct LockName {
    explicit LockName(const platform::IpAddress& address) {
        const std::string text = "railyard/bond/" + address.to_string();
        size += static_cast<socklen_t>(text.copy(name.sun_path + 1, sizeof name.sun_path - 1));
    }
    [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }

    sockaddr_un name{AF_UNIX, {}};
    socklen_t size = offsetof(sockaddr_un, sun_path) + 1;
};

platform::Descriptor open_datagrams() {
    return platform::Descriptor{::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

}  // namespace

std::optional<Lock> Lock::take(const platform::IpAddress& address) {
    platform::Descriptor socket = open_datagrams();
    const LockName name{address};
    if (socket && ::bind(socket.get(), name.get(), name.size) == 0) return Lock{std::move(socket)};
    if (errno != EADDRINUSE) throw Failure{platform::system_error("cannot lock the bond's address")};
    return std::nullopt;
}

void Lock::send_doubt(const platform::IpAddress& address, const platform::IpAddress& peer) {
    const LockName name{address};
    ::sendto(open_datagrams().get(), peer.bytes().data(), peer.bytes().size(), MSG_NOSIGNAL, name.get(),
             name.size);
}

std::optional<platform::IpAddress> Lock::next_doubt() const {
    std::array<std::uint8_t, 4> bytes{};
    if (::recv(socket_.get(), bytes.data(), bytes.size(), 0) < 0) return std::nullopt;
    return platform::IpAddress{bytes};
}

}  // namespace railyard::bond

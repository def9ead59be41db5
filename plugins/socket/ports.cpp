#include "plugins/socket/ports.hpp"

#include <fmt/core.h>

#include "platform/kernel_lnet.hpp"
#include "plugins/socket/socket_option.hpp"
#include "plugins/socket/twin.hpp"
#include "wire/nid.hpp"

namespace railyard::socklnd {
namespace {

using platform::Descriptor;
using platform::SocketAddress;

constexpr std::uint16_t privileged_source_ports =
    kit::highest_privileged_port - kit::lowest_privileged_port + 1;

bool bind_to(const Descriptor& socket, const SocketAddress& address) {
    return ::bind(socket.get(), address.get(), SocketAddress::size) == 0;
}

bool listen_on(const Descriptor& socket, const SocketAddress& address) {
    return socket && bind_to(socket, address) && ::listen(socket.get(), SOMAXCONN) == 0;
}

/// Before Linux 5.7 this needs CAP_NET_RAW. Without it, the routing table decides.
bool bind_to_device(const Descriptor& socket, const std::string& device) {
    return ::setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, device.data(),
                        static_cast<socklen_t>(device.size())) == 0;
}

Error listen_error(const SocketAddress& address, int error_number) {
    Error error = platform::system_error(
        fmt::format("cannot listen on port {} of {}", address.port(), address.address().to_string()),
        error_number);
    if (error.code == Errc::not_permitted) {
        error.cure = fmt::format(
            "{}; or allow this port: run as root, grant CAP_NET_BIND_SERVICE, or set the sysctl "
            "net.ipv4.ip_unprivileged_port_start=512",
            kit::use_another_pid);
    } else if (error.code == Errc::address_in_use) {
        error.cure = fmt::format(
            "if another node or the kernel's LNet has it, {}; if two tcp nets of this node name one "
            "interface, give each an address of its own, such as an alias",
            kit::use_another_pid);
    }
    return error;
}

}  // namespace

Ports::Ports(const Settings& settings, const platform::LinkMonitor& host, std::uint64_t random)
    : settings_{settings}, host_{host}, privileged_calls_{random} {}

std::optional<std::uint16_t> Ports::port_of(std::uint32_t pid) const {
    return kit::port_of(pid, settings_.accept_port);
}

Descriptor Ports::open(int family) const {
    Descriptor socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!socket) return socket;
    // On callers too: no connection, live or lingering, may keep a node from listening on its port.
    set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (settings_.tx_buffer_size > 0)
        set_option(socket.get(), SOL_SOCKET, SO_SNDBUF, settings_.tx_buffer_size);
    if (settings_.rx_buffer_size > 0)
        set_option(socket.get(), SOL_SOCKET, SO_RCVBUF, settings_.rx_buffer_size);
    return socket;
}

Result<std::uint32_t> Ports::pick_pid() {
    SocketAddress address;
    do {
        // The previous pick is still held here, so it cannot come up again.
        Descriptor socket = open(AF_INET6);
        const bool is_dual = socket && set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (!is_dual) socket = open(AF_INET);
        const std::array<std::uint8_t, 16> zeros{};
        address = {platform::IpAddress{std::span{zeros}.first(is_dual ? 16 : 4)}, 0};
        socklen_t size = SocketAddress::size;
        // Share the port only once it is ours, and then only with sockets that ask for it by number.
        if (!socket || !set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 0) || !bind_to(socket, address) ||
            ::getsockname(socket.get(), address.get(), &size) != 0 ||
            !set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1)) {
            return platform::system_error("cannot pick a free port");
        }
        reservation_ = std::move(socket);
    } while (address.port() == RY_LUSTRE_PID);
    return std::uint32_t{address.port()};
}

bool Ports::steer(const Descriptor& twin, const platform::InterfaceState& interface) const {
    return interface.address &&
           steer_callers(twin, {*interface.address, interface.prefix_bits}, host_.other_subnets(interface));
}

Result<std::vector<Descriptor>> Ports::listen(const platform::IpAddress& address,
                                              const platform::InterfaceState& interface,
                                              std::uint32_t pid) const {
    const SocketAddress where{address, port_of(pid).value_or(0)};
    Descriptor from_anywhere = open(address.family());
    if (!listen_on(from_anywhere, where)) return listen_error(where, errno);

    // Callers who come in by the device get a twin that is bound to it, so that every answer, from the
    // SYN-ACK on, leaves by it whatever the routing table prefers. The port is open to sharing only
    // meanwhile. The twin is bound last, since only sockets that are alike form one group.
    Descriptor from_device = open(address.family());
    set_option(from_anywhere.get(), SOL_SOCKET, SO_REUSEPORT, 1);
    const bool has_twin = set_option(from_device.get(), SOL_SOCKET, SO_REUSEPORT, 1) &&
                          listen_on(from_device, where) && steer(from_device, interface) &&
                          bind_to_device(from_device, interface.device);
    set_option(from_anywhere.get(), SOL_SOCKET, SO_REUSEPORT, 0);

    std::vector<Descriptor> sockets;
    sockets.push_back(std::move(from_anywhere));
    if (has_twin) sockets.push_back(std::move(from_device));
    return sockets;
}

Result<void> Ports::keep_clear_of_kernel(const ry_nid& nid, bool holds_standard_port) const {
    return platform::keep_clear_of(platform::ksocklnd, wire::from_abi(nid), [&](std::uint16_t port) {
        if (holds_standard_port && port == settings_.accept_port) return true;
        const platform::IpAddress address = address_of(nid);
        return bind_to(open(address.family()), {address, port});
    });
}

Ports::Call Ports::call_from(const SocketAddress& from, const std::string& device,
                             const SocketAddress& to) const {
    Descriptor socket = open(from.address().family());
    if (!socket) return {{}, errno};
    if (from.address() != to.address()) bind_to_device(socket, device);
    set_option(socket.get(), IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    if (!bind_to(socket, from) ||
        (::connect(socket.get(), to.get(), SocketAddress::size) != 0 && errno != EINPROGRESS)) {
        return {{}, errno};
    }
    return {std::move(socket), 0, from.port() != 0};
}

Ports::Call Ports::call(const ry_process& self, const std::string& device, const ry_process& peer) {
    const SocketAddress to{address_of(peer.nid), port_of(peer.pid).value_or(0)};
    // A listener answers by its device, where it would not find another address of its own host.
    const platform::IpAddress from = host_.is_local(to.address()) ? to.address() : address_of(self.nid);
    // A kernel admits only privileged ports, and so does any node from a caller with the kernel's PID.
    const bool wants_privilege = self.pid == RY_LUSTRE_PID || peer.pid == RY_LUSTRE_PID;
    for (unsigned tries = 0; wants_privilege && tries < privileged_source_ports; ++tries) {
        // Take them in turn: the peer may still hold a connection from the port that we abandoned last.
        const auto port = static_cast<std::uint16_t>(kit::highest_privileged_port -
                                                     privileged_calls_++ % privileged_source_ports);
        if (port == platform::ksocklnd.standard_port || port == settings_.accept_port || port == self.pid ||
            port == peer.pid)
            continue;
        Call call = call_from({from, port}, device, to);
        if (call.error == EACCES) break;
        if (call.error != EADDRINUSE && call.error != EADDRNOTAVAIL) return call;
    }
    return call_from({from, 0}, device, to);
}

SocketAddress Ports::origin(const SocketAddress& from, const ry_nid& self, const ry_nid& caller) const {
    const bool is_from_this_host = from.address() == address_of(self) && host_.is_local(address_of(caller));
    return is_from_this_host ? SocketAddress{address_of(caller), from.port()} : from;
}

}  // namespace railyard::socklnd

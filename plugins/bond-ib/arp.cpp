#include "plugins/bond-ib/arp.hpp"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if_arp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace railyard::bond {
namespace {

constexpr std::size_t ip_bytes = 4;
constexpr std::size_t longest_hardware_address = 32;

/// sockaddr_ll has room for 8 bytes of address, and IPoIB's have 20.
struct LinkAddress {
    sockaddr_ll link{};
    std::array<std::uint8_t, longest_hardware_address> rest{};
};

std::vector<std::uint8_t> encode(const platform::LinkMonitor::Device& device, const ArpPacket& packet) {
    const std::size_t length = device.hardware.size();
    const arphdr header{htons(device.hardware_type), htons(ETH_P_IP), static_cast<std::uint8_t>(length),
                        ip_bytes, htons(packet.is_reply ? ARPOP_REPLY : ARPOP_REQUEST)};
    std::vector<std::uint8_t> bytes(sizeof header + 2 * (length + ip_bytes));
    std::memcpy(bytes.data(), &header, sizeof header);
    std::uint8_t* at = bytes.data() + sizeof header;
    const auto put = [&](std::span<const std::uint8_t> field, std::size_t size) {
        std::copy_n(field.data(), std::min(field.size(), size), std::exchange(at, at + size));
    };
    put(device.hardware, length);
    put(packet.sender.bytes(), ip_bytes);
    put(packet.target_hardware, length);
    put(packet.target.bytes(), ip_bytes);
    return bytes;
}

std::optional<ArpPacket> decode(std::span<const std::uint8_t> bytes) {
    arphdr header{};
    if (bytes.size() < sizeof header) return std::nullopt;
    std::memcpy(&header, bytes.data(), sizeof header);
    bytes = bytes.subspan(sizeof header);
    const std::uint16_t operation = ntohs(header.ar_op);
    if (header.ar_pro != htons(ETH_P_IP) || header.ar_pln != ip_bytes || header.ar_hln < ETH_ALEN ||
        header.ar_hln > longest_hardware_address || bytes.size() < 2 * (header.ar_hln + ip_bytes) ||
        (operation != ARPOP_REQUEST && operation != ARPOP_REPLY)) {
        return std::nullopt;
    }
    const auto take = [&](std::size_t size) { return std::exchange(bytes, bytes.subspan(size)).first(size); };
    const auto take_hardware = [&] {
        const auto field = take(header.ar_hln);
        return platform::HardwareAddress(field.begin(), field.end());
    };
    return ArpPacket{operation == ARPOP_REPLY, take_hardware(), platform::IpAddress{take(ip_bytes)},
                     take_hardware(), platform::IpAddress{take(ip_bytes)}};
}

}  // namespace

ArpSocket::ArpSocket()
    : socket_{::socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, htons(ETH_P_ARP))} {
    if (!socket_) {
        Error error = platform::system_error("cannot open a socket for the bond's ARP");
        if (error.code == Errc::not_permitted)
            error.cure = "run as root, or grant CAP_NET_ADMIN and CAP_NET_RAW";
        throw Failure{std::move(error)};
    }
    // Behind queued payload, a probe would make a busy slave look silent.
    const int on = 1;
    ::setsockopt(socket_.get(), SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof on);
}

void ArpSocket::send(int index, const platform::LinkMonitor::Device& device,
                     const platform::HardwareAddress& to, const ArpPacket& packet) const {
    const platform::HardwareAddress& next_hop = to.size() == device.hardware.size() ? to : device.broadcast;
    if (next_hop.empty() || next_hop.size() > longest_hardware_address) return;
    LinkAddress address;
    address.link.sll_family = AF_PACKET;
    address.link.sll_protocol = htons(ETH_P_ARP);
    address.link.sll_ifindex = index;
    address.link.sll_halen = static_cast<std::uint8_t>(next_hop.size());
    std::ranges::copy(next_hop, reinterpret_cast<std::uint8_t*>(&address) + offsetof(sockaddr_ll, sll_addr));
    const std::vector<std::uint8_t> bytes = encode(device, packet);
    ::sendto(socket_.get(), bytes.data(), bytes.size(), 0, reinterpret_cast<sockaddr*>(&address),
             sizeof address);
}

std::optional<ArpSocket::Received> ArpSocket::receive() const {
    std::array<std::uint8_t, sizeof(arphdr) + 2 * (longest_hardware_address + ip_bytes)> bytes{};
    LinkAddress from;
    socklen_t size = sizeof from;
    const ssize_t length =
        ::recvfrom(socket_.get(), bytes.data(), bytes.size(), 0, reinterpret_cast<sockaddr*>(&from), &size);
    if (length < 0) return std::nullopt;
    if (from.link.sll_pkttype == PACKET_OTHERHOST) return Received{};
    return Received{from.link.sll_ifindex, decode(std::span{bytes}.first(static_cast<std::size_t>(length)))};
}

}  // namespace railyard::bond

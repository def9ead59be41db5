// ARP on a packet socket, for Ethernet and IPoIB alike.
#pragma once

#include <cstdint>
#include <optional>

#include "platform/descriptor.hpp"
#include "platform/link_monitor.hpp"

namespace railyard::bond {

struct ArpPacket {
    bool is_reply = false;
    platform::HardwareAddress sender_hardware{};
    platform::IpAddress sender{};
    platform::HardwareAddress target_hardware{};  ///< Padded with zeros when it is sent.
    platform::IpAddress target{};
};

class ArpSocket {
public:
    struct Received {
        int device = 0;
        std::optional<ArpPacket> packet{};  ///< Nothing if it is malformed, or for another host.
    };

    /// Throws Failure.
    ArpSocket();

    [[nodiscard]] int descriptor() const { return socket_.get(); }
    /// Passes the device's queue. An empty `to` is everybody. It may be lost like any frame.
    void send(int index, const platform::LinkMonitor::Device& device, const platform::HardwareAddress& to,
              const ArpPacket& packet) const;
    [[nodiscard]] std::optional<Received> receive() const;

private:
    platform::Descriptor socket_;
};

}  // namespace railyard::bond

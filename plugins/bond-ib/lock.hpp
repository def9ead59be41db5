// Says which node of this host runs the bond of an address, and lets the others tell it whom they miss.
#pragma once

#include <optional>

#include "platform/descriptor.hpp"
#include "platform/ip.hpp"

namespace railyard::bond {

/// It ends with its process, however that ends.
class Lock {
public:
    /// Nothing if another node has it. Throws Failure.
    [[nodiscard]] static std::optional<Lock> take(const platform::IpAddress& address);
    /// Asks the holder to look whether `peer` can be reached. It may be lost.
    static void send_doubt(const platform::IpAddress& address, const platform::IpAddress& peer);

    [[nodiscard]] int descriptor() const { return socket_.get(); }
    [[nodiscard]] std::optional<platform::IpAddress> next_doubt() const;

private:
    explicit Lock(platform::Descriptor socket) : socket_{std::move(socket)} {}

    platform::Descriptor socket_;
};

}  // namespace railyard::bond

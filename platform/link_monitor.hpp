// The host's devices and addresses, kept current by netlink's events.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/ip.hpp"
#include "railyard/error.hpp"

struct nl_msg;
struct nl_object;
struct nl_sock;

namespace railyard::platform {

using HardwareAddress = std::vector<std::uint8_t>;

struct InterfaceState {
    int index = 0;         ///< 0 if there is no such device.
    std::string device{};  ///< For an alias, its parent.
    bool is_up = false;    ///< Switched on, and with a carrier.
    std::optional<IpAddress> address{};
    unsigned prefix_bits = 0;

    friend bool operator==(const InterfaceState&, const InterfaceState&) = default;
};

struct Subnet {
    IpAddress address;  ///< Any in it.
    unsigned prefix_bits = 0;

    [[nodiscard]] bool holds(const IpAddress& other) const;
};

class LinkMonitor {
public:
    struct Bonding {
        unsigned mode = 0;  ///< BOND_MODE_...
        int active_slave = 0;
    };
    struct Device {
        std::string name;
        unsigned flags = 0;
        int master = 0;  ///< Its bond or bridge.
        int vlan_parent = 0;
        std::uint16_t hardware_type = 0;  ///< ARPHRD_...
        HardwareAddress hardware{}, broadcast{};
        std::optional<Bonding> bonding{};
    };
    struct Assignment {
        int index = 0;
        IpAddress address;
        unsigned prefix_bits = 0;
        std::string label;  ///< IPv6 has none.
        bool is_link_local = false;
        unsigned flags = 0;
        std::uint32_t created = 0;

        [[nodiscard]] bool is_better_than(const Assignment& other) const;
    };

    [[nodiscard]] static Result<LinkMonitor> create();

    /// Readable when update() has something to do.
    [[nodiscard]] int descriptor() const;
    /// Takes in the events that have come. If some were lost, it reads everything anew; should that fail,
    /// call it again later.
    Result<void> update();

    /// `name` is a device or an alias label. Its address is the best of `family`, or with AF_UNSPEC of
    /// either: IPv4 before IPv6, and the lasting before the passing. It is never tentative, temporary or in
    /// fe80::/10.
    [[nodiscard]] InterfaceState find(std::string_view name, int family = AF_UNSPEC) const;
    /// The first device that is up, has an address and is not the loopback; or an empty name.
    [[nodiscard]] std::string first_usable(int family = AF_UNSPEC) const;
    /// The other devices that have an address on the subnet of `interface`.
    [[nodiscard]] std::vector<std::string> neighbours(const InterfaceState& interface) const;
    /// Those of the other devices, in the family of `interface`.
    [[nodiscard]] std::vector<Subnet> other_subnets(const InterfaceState& interface) const;
    [[nodiscard]] bool is_local(const IpAddress& address) const;
    /// By index.
    [[nodiscard]] const std::map<int, Device>& devices() const { return devices_; }
    [[nodiscard]] const std::vector<Assignment>& assignments() const { return assignments_; }

private:
    struct Free {
        void operator()(nl_sock* socket) const noexcept;
    };
    using Socket = std::unique_ptr<nl_sock, Free>;

    explicit LinkMonitor(Socket events) : events_{std::move(events)} {}
    [[nodiscard]] static Result<Socket> connect();
    Result<void> read_everything();
    [[nodiscard]] int read_bonds(nl_sock& socket);
    static int on_message(nl_msg* message, void* self);
    void apply(nl_object* object);
    void apply_link(nl_object* object, bool exists);
    void apply_address(nl_object* object, bool exists);

    Socket events_;
    bool is_stale_ = true;
    std::map<int, Device> devices_;
    std::vector<Assignment> assignments_;
};

}  // namespace railyard::platform

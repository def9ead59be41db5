// The address of a bond that Railyard runs, while this node is the one that moves it.
//
// On a slave it has a label, such as "ib0:ibbond". That keeps it apart from the slave's own addresses, for
// the net's driver and for the next node after a crash.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "platform/descriptor.hpp"
#include "plugins/bond-ib/netlink.hpp"
#include "plugins/bond-ib/settings.hpp"

namespace railyard::bond {

/// Just the slave's name, if that leaves no room.
[[nodiscard]] std::string label_of(const std::string& slave, const std::string& bond);

/// Empty if another node of this host has it. It ends with its process, however that ends.
[[nodiscard]] platform::Descriptor lock_address(const platform::IpAddress& address);

/// The constructor and place throw Failure.
class Custody {
public:
    Custody(platform::Descriptor lock, std::string bond, const Settings& settings, Subnet subnet,
            platform::LinkMonitor& monitor);
    Custody(const Custody&) = delete;
    Custody& operator=(const Custody&) = delete;
    /// Leaves the host as it found it, less what a crash had left.
    ~Custody();

    /// Makes that slave, if it is there, the only one with the address. Cheap if it is already.
    void place(SlaveIndex slave);

private:
    using Assignment = Netlink::Assignment;

    void vet(const Assignment& found);
    void prepare(int device);
    void remove_all_but(const std::optional<Assignment>& kept);

    platform::Descriptor lock_;
    const std::string bond_;
    const Settings& settings_;
    const Subnet subnet_;
    platform::LinkMonitor& monitor_;
    Netlink netlink_;
    std::optional<Assignment> original_;  ///< Where somebody else had put the address.
    std::vector<Assignment> leftovers_;
    std::map<int, std::vector<unsigned>> switched_on_;  ///< By device: the sysctls that were off.
};

}  // namespace railyard::bond

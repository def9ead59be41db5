// The address of a bond that Railyard runs, while this node is the one that moves it.
//
// On a slave it has a label, such as "ib0:ibbond". That keeps it apart from the slave's own addresses, for
// the net's driver and for the next node after a crash. What else must be undone is noted in a file in /run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugins/bond-ib/lock.hpp"
#include "plugins/bond-ib/netlink.hpp"
#include "plugins/bond-ib/settings.hpp"

namespace railyard::bond {

/// Just the slave's name, if that leaves no room.
[[nodiscard]] std::string label_of(const std::string& slave, const std::string& bond);

/// The constructor and place throw Failure.
class Custody {
public:
    Custody(Lock lock, std::string bond, const Settings& settings, Subnet subnet,
            platform::LinkMonitor& monitor);
    Custody(const Custody&) = delete;
    Custody& operator=(const Custody&) = delete;
    /// Leaves the host as it found it, or as a node that crashed had found it.
    ~Custody();

    [[nodiscard]] const Lock& lock() const { return lock_; }
    /// Makes that slave, if it is there, the only one with the address. Cheap if it is already.
    void place(SlaveIndex slave);
    /// The first half of that: takes the address off the others. Gives what is left to add.
    Netlink::Assignment withdraw_for(SlaveIndex slave);

private:
    using Assignment = Netlink::Assignment;

    void vet(const Assignment& found);
    void adopt(const Assignment& found);
    void prepare(int device);
    void read_journal();
    void write_journal() const;
    void remove_all_but(const std::optional<Assignment>& kept);

    Lock lock_;
    const std::string bond_;
    const Settings& settings_;
    const Subnet subnet_;
    platform::LinkMonitor& monitor_;
    const std::string journal_;
    Netlink netlink_;
    std::optional<Assignment> original_;  ///< Where somebody else had put the address.
    platform::IpAddress original_broadcast_;
    std::vector<Assignment> leftovers_;
    std::map<int, std::vector<unsigned>> switched_on_;  ///< By device: the sysctls that were off.
};

}  // namespace railyard::bond

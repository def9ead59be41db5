// The descriptors that one interface has asked its host to watch.
#pragma once

#include <poll.h>
#include <sys/types.h>

#include <map>
#include <vector>

#include "conformance/record.hpp"
#include "railyard/lnd.h"

namespace railyard::conformance {

class Watches {
public:
    explicit Watches(Record& record) : record_{record} {}

    /// As ry_host::watch.
    void change(int descriptor, std::uint32_t events, ry_watcher* watcher);
    [[nodiscard]] bool is_any_ready() const { return !ready().empty(); }
    void tell_watchers() const;
    void require_none(const char* after) const;

private:
    struct Watch {
        std::uint32_t events;
        ry_watcher* watcher;
        ino_t inode;  ///< Tells a descriptor from a later one with its number.
    };

    [[nodiscard]] std::vector<pollfd> ready() const;

    Record& record_;
    std::map<int, Watch> watches_;
};

}  // namespace railyard::conformance

// A descriptor that the engine watches for a plugin.
#pragma once

#include <cerrno>
#include <utility>

#include "platform/descriptor.hpp"
#include "railyard/lnd.h"

namespace railyard::kit {

/// Notes that a descriptor is readable. The constructor throws Failure.
class Watch : ry_watcher {
public:
    Watch(const ry_host& host, int descriptor)
        : ry_watcher{[](ry_watcher* self, std::uint32_t) { static_cast<Watch*>(self)->is_ready_ = true; }},
          host_{host},
          descriptor_{descriptor} {
        if (host.watch(&host, descriptor, RY_READABLE, this) != RY_OK)
            throw Failure{platform::system_error("cannot watch a descriptor", ENOSPC)};
    }
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { host_.watch(&host_, descriptor_, 0, this); }

    [[nodiscard]] bool take() { return std::exchange(is_ready_, false); }

private:
    const ry_host& host_;
    int descriptor_;
    bool is_ready_ = false;
};

}  // namespace railyard::kit

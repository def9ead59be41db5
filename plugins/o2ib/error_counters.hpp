// Watches a port's error counters. Reading one may ask the firmware, so it has a thread of its own.
#pragma once

#include <cstdint>
#include <string>
#include <thread>

#include "platform/signal.hpp"

namespace railyard::o2ib {

class ErrorCounters {
public:
    /// Throws Failure.
    ErrorCounters(std::string port_folder, unsigned threshold);

    /// Readable after a second in which the errors reached the threshold, until clear().
    [[nodiscard]] int descriptor() const { return signal_.descriptor(); }
    void clear() { signal_.clear(); }

private:
    void watch(const std::stop_token& stop);
    [[nodiscard]] std::uint64_t total() const;

    std::string folder_;
    unsigned threshold_;
    platform::Signal signal_;
    std::jthread thread_;
};

}  // namespace railyard::o2ib

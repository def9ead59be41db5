#include "plugins/o2ib/error_counters.hpp"

#include <array>
#include <condition_variable>
#include <fstream>
#include <mutex>

#include "platform/thread.hpp"
#include "railyard/units.hpp"

namespace railyard::o2ib {
namespace {

/// Damaged or lost packets, as InfiniBand, Mellanox's RoCE and Soft-RoCE count them. A port has only some.
constexpr std::array names{
    "counters/symbol_error",
    "counters/port_rcv_errors",
    "counters/link_error_recovery",
    "counters/local_link_integrity_errors",
    "counters/excessive_buffer_overrun_errors",
    "hw_counters/packet_seq_err",
    "hw_counters/out_of_sequence",
    "hw_counters/rcvd_seq_err",
    "hw_counters/out_of_seq_request",
};

}  // namespace

ErrorCounters::ErrorCounters(std::string port_folder, unsigned threshold)
    : folder_{std::move(port_folder)},
      threshold_{threshold},
      signal_{platform::Signal::create().value()},
      thread_{platform::start_thread<std::jthread>([this](const std::stop_token& stop) { watch(stop); })} {}

void ErrorCounters::watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any timer;
    for (std::uint64_t before = total();
         !timer.wait_for(lock, stop, 1s, [&] { return stop.stop_requested(); });) {
        const std::uint64_t now = total();
        if (now >= before + threshold_) signal_.raise();
        before = now;
    }
}

std::uint64_t ErrorCounters::total() const {
    std::uint64_t sum = 0;
    for (const char* name : names) {
        if (std::uint64_t count = 0; std::ifstream{folder_ + "/" + name} >> count) sum += count;
    }
    return sum;
}

}  // namespace railyard::o2ib

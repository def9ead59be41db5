// An interface's listener and connections, which make TCP look connectionless.
#pragma once

#include <array>
#include <list>
#include <unordered_map>

#include "softportals/adapters.hpp"
#include "softportals/connection.hpp"

namespace railyard::softportals {

/// The TCP port of a pid: 20000 higher, wrapping within 1024 to 32767. That keeps clear of the ports that
/// the system picks, and of the port that is the pid itself, which a tcp net of the same node listens on.
[[nodiscard]] constexpr std::uint16_t port_of(ptl_pid_t pid) {
    constexpr std::uint32_t first = 1024;
    return static_cast<std::uint16_t>(first + (pid + 20000 - first) % (32768 - first));
}

class Transport {
public:
    explicit Transport(Jobs& jobs) : jobs_{jobs} {}

    /// 0, or an errno.
    [[nodiscard]] int open(const Adapter& adapter, ptl_pid_t pid);
    void close();

    /// False if too many jobs wait for that peer. Otherwise the job is answered in the end, perhaps at once.
    [[nodiscard]] bool submit(Job job, bool is_ordered);
    /// Does a bounded amount of work, without waiting.
    void progress();
    void abort(ptl_process_t peer);

    [[nodiscard]] ptl_soft_facts_t facts(ptl_process_t peer) const;
    [[nodiscard]] ptl_process_t self() const { return self_; }
    /// Readable while progress() has work.
    [[nodiscard]] int descriptor() const { return epoll_.get(); }

private:
    static constexpr std::size_t lanes = 2;
    /// The connections with one process: those that we dialled, and then those that it did.
    using Bundle = std::array<Connection*, 2 * lanes>;

    [[nodiscard]] int listen(ptl_pid_t pid);
    [[nodiscard]] int pick_pid();
    [[nodiscard]] int dial(ptl_process_t peer, std::uint32_t lane);
    void accept_all();
    [[nodiscard]] Connection* find(ptl_process_t peer, std::size_t place) const;
    [[nodiscard]] int meet(Connection& stranger);
    void serve(Connection& connection, std::uint32_t events);
    void settle(Connection& connection, int error);
    void close(Connection& connection, bool resets);
    void give_up_on_silence();
    void free_closed();

    Jobs& jobs_;
    unsigned device_index_ = 0;
    ptl_process_t self_{};
    platform::Descriptor epoll_;
    platform::Descriptor listener_;
    platform::Descriptor reservation_;
    std::list<Connection> connections_;
    bool has_closed_ = false;  ///< Some of `connections_` wait to be freed.
    std::unordered_map<std::uint64_t, Bundle> bundles_;
    TimePoint next_check_;
};

}  // namespace railyard::softportals

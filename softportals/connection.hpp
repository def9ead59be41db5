// One TCP connection, with requests one way and their answers the other.
#pragma once

#include <portals4_soft.h>

#include <array>
#include <optional>

#include "platform/descriptor.hpp"
#include "railyard/units.hpp"
#include "softportals/job.hpp"
#include "softportals/ring.hpp"

namespace railyard::softportals {

/// A method that gives an int gives 0, or an errno after which the connection must be closed.
class Connection {
public:
    enum class Role : std::uint8_t { stranger, initiator, target, closed };
    /// The far end has closed in good order.
    static constexpr int end_of_stream = ESHUTDOWN;

    /// For one that was accepted, the peer's pid is not yet known.
    Connection(Jobs& jobs, platform::Descriptor socket, ptl_process_t peer);

    void greet(const Frame& greeting);
    /// Sets `greeting` once it is whole.
    [[nodiscard]] int read_greeting(std::optional<Frame>& greeting);
    void admit(ptl_pid_t pid);

    /// Queues a request, unless there are too many.
    [[nodiscard]] bool submit(const Job& job);
    [[nodiscard]] int write();
    [[nodiscard]] int read();
    /// Fails all of its jobs. A reset also drops what TCP has not delivered.
    void close(bool resets);

    [[nodiscard]] int descriptor() const { return socket_.get(); }
    [[nodiscard]] ptl_process_t peer() const { return peer_; }
    [[nodiscard]] Role role() const { return role_; }
    [[nodiscard]] std::uint32_t wanted_events() const;
    [[nodiscard]] ptl_soft_facts_t facts() const;

    std::uint32_t watched_events = 0;

private:
    [[nodiscard]] const Frame& frame_to_write(const Job& job) const;
    [[nodiscard]] std::uint64_t size_to_write(const Job& job) const;
    void advance(std::uint64_t written);

    [[nodiscard]] long receive();
    [[nodiscard]] int parse();
    [[nodiscard]] bool begin(const Frame& frame);
    void count_payload(std::uint64_t bytes);
    [[nodiscard]] std::uint64_t left_to_place() const;
    void fail(Job job);

    Jobs& jobs_;
    platform::Descriptor socket_;
    ptl_process_t peer_;
    Role role_ = Role::stranger;
    /// Since when the far end has owed us something, if it does: its greeting, or TCP's word for our bytes.
    std::optional<TimePoint> waiting_since_;

    Ring<Job> unwritten_;
    std::uint64_t written_ = 0;  ///< Of the first.
    Ring<Job> unanswered_;

    Job incoming_;
    std::uint64_t payload_left_ = 0;  ///< Of `incoming_`.
    std::uint64_t payload_read_ = 0;
    std::size_t buffered_ = 0;
    std::array<std::uint8_t, 16384> inbox_{};
};

}  // namespace railyard::softportals

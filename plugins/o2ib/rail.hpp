// An interface that has its address on an adapter: the listener, the links, and the events that drive them.
#pragma once

#include <optional>
#include <unordered_map>

#include "plugins/o2ib/error_counters.hpp"
#include "plugins/o2ib/link.hpp"
#include "wire/nid.hpp"

namespace railyard::o2ib {

class Rail {
public:
    Rail(Context& context, const std::string& interface, bool listens);
    Rail(const Rail&) = delete;
    Rail& operator=(const Rail&) = delete;
    ~Rail();

    [[nodiscard]] Device& device() { return adapter_.device; }
    [[nodiscard]] Memory& memory() { return adapter_.memory; }
    /// The adapter has gone or failed, or the address has left it.
    [[nodiscard]] bool is_lost() const { return is_lost_ || is_left(); }
    [[nodiscard]] bool is_left() const { return adapter_.has_moved && context_.settings.dev_failover; }
    /// As if rdma_cm had said that the address has changed, which it does not for every bond.
    void suspect_move() { adapter_.has_moved = true; }

    [[nodiscard]] Link* find(const ry_process& peer);
    void send(const ry_link& to, std::span<ry_msg* const> msgs);
    bool poll();
    [[nodiscard]] TimePoint arm();
    /// Tells the engine this of every link that is in use.
    void report_all(const Fault& fault);
    /// Gives what was posted a moment to leave.
    void linger();

private:
    [[nodiscard]] CmId bind(const std::string& interface, bool listens);
    void describe_to_log() const;
    [[nodiscard]] Link& link_to(const ry_process& peer);

    bool take_events();
    void take_device_events();
    void take_cm_events();
    void take_call(const CmEvent& event);
    [[nodiscard]] bool is_who_it_claims(rdma_cm_id& id, const ry_process& caller) const;
    void take_completions();
    void ring_alarms();
    void flush();

    Context& context_;
    EventChannel events_;
    CmId anchor_;  ///< The listener. A node that only dials needs it too, to find and follow the adapter.
    Adapter adapter_;
    std::optional<ErrorCounters> counters_;
    Watch cm_watch_;
    Watch device_watch_;
    Watch completion_watch_;
    std::optional<Watch> counter_watch_;

    Connections closed_;
    std::unordered_map<ry_process, Link, wire::ProcessHash, wire::ProcessEqual> links_;
    bool is_lost_ = false;
};

}  // namespace railyard::o2ib

// One interface of an o2ib net: follows its address and its adapter, which may each come and go.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "platform/link_monitor.hpp"
#include "plugins/o2ib/rail.hpp"

namespace railyard::o2ib {

/// A kit::Driver.
class Interface {
public:
    Interface(const ry_host& host, const ry_start& start);
    Interface(const Interface&) = delete;
    Interface& operator=(const Interface&) = delete;
    ~Interface();

    void describe(ry_ni_info& info) const;
    void send(const ry_link& to, std::span<ry_msg* const> msgs);
    void recv(std::uint64_t token, ry_msg* msg);
    void fence(ry_msg& msg);
    bool poll(TimePoint now);
    [[nodiscard]] TimePoint arm();
    bool query(const ry_process& peer, ry_link_facts& facts);
    void reset(const ry_process& peer);
    void follow_address();
    void show(const ry_report& report) const;
    void register_memory(const ry_region& region);
    void deregister_memory(const ry_region& region);

private:
    [[nodiscard]] Link* link(const ry_process& peer) { return rail_ ? rail_->find(peer) : nullptr; }
    [[nodiscard]] ry_ni_state state() const;
    [[nodiscard]] bool has_address() const { return netdev_.address && netdev_.address->family() == AF_INET; }
    void read_netdev();
    void attach_at_start(bool picks_pid);
    void attach();
    void detach(const char* cause);
    void catch_up();

    std::string name_;
    Net net_;
    bool listens_;
    Context context_;
    platform::LinkMonitor monitor_;
    Watch monitor_watch_;
    platform::InterfaceState netdev_;
    std::unique_ptr<Rail> rail_;

    TimePoint next_try_ = TimePoint::max();
    Duration retry_pause_{};
    std::uint64_t attachments_ = 0;
    std::string last_error_;
    std::optional<ry_ni_state> reported_state_;
};

}  // namespace railyard::o2ib

// What a kernel's bond and one that Railyard runs have in common: the relay, the switch-over, the history.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "platform/link_monitor.hpp"
#include "plugins/bond-ib/relay.hpp"
#include "plugins/kit/driver.hpp"
#include "plugins/kit/watch.hpp"

namespace railyard::bond {

/// The inner driver's `dev_failover`. Nothing if it has none, and so no connections that are tied to a
/// device.
[[nodiscard]] std::optional<bool> dev_failover(const ry_start& start, const ry_lnd& inner);

/// The public methods are those of ry_lnd. Constructors throw Failure.
class Bond {
public:
    Bond(const Bond&) = delete;
    Bond& operator=(const Bond&) = delete;
    virtual ~Bond() = default;

    [[nodiscard]] Relay& relay() { return relay_; }
    virtual void describe(ry_ni_info& info) const = 0;
    bool poll(TimePoint now);
    [[nodiscard]] TimePoint arm();
    virtual void doubt(const ry_process& peer) = 0;
    void show(const ry_report& report);
    /// Throws Failure.
    void switch_by_hand(kit::Words arguments);

protected:
    struct Slave {
        std::string name;
        const char* state = "";
        bool is_usable = false;
    };
    struct View {
        const char* run_by = "";
        const char* mode = "";
        std::string active{};
        std::vector<Slave> slaves{};
    };

    Bond(const ry_host& host, const ry_start& start, const ry_lnd& inner, platform::LinkMonitor monitor,
         std::size_t members);

    [[nodiscard]] virtual View view() const = 0;
    /// The bond's own part of a poll. `has_news` is from netlink. These two may throw Failure.
    virtual bool work(bool has_news) = 0;
    virtual void activate(const std::string& slave, const std::string& cause) = 0;
    [[nodiscard]] virtual TimePoint next_work() const { return never; }
    /// Throws Failure if this node cannot choose the active slave.
    virtual void check_switchable() const = 0;

    /// Activates the slave once nothing would be lost by it.
    void switch_over(const std::string& slave, const std::string& cause);
    /// The active slave has changed, to none if `slave` is empty.
    void record(const std::string& slave, const std::string& cause, ry_log_level level);
    void log(ry_log_level level, const std::string& text) const { host_.log(&host_, level, text.c_str()); }

    [[nodiscard]] const ry_host& host() const { return host_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const Relay& relay() const { return relay_; }
    [[nodiscard]] platform::LinkMonitor& monitor() { return monitor_; }
    [[nodiscard]] const platform::LinkMonitor& monitor() const { return monitor_; }
    [[nodiscard]] TimePoint now() const { return now_; }

private:
    struct Change {
        std::chrono::system_clock::time_point time;
        std::string to, cause;
    };
    struct Plan {
        std::string slave, cause;
        TimePoint deadline = never;  ///< Set by the first poll, since a command does not bring the time.
    };

    void continue_switch_over();

    const ry_host& host_;
    const std::string name_;
    platform::LinkMonitor monitor_;
    kit::Watch monitor_watch_;
    Relay relay_;
    TimePoint now_{};
    TimePoint retry_at_ = never;
    std::string last_error_;
    std::optional<Plan> plan_;
    std::deque<Change> history_;
    std::uint64_t changes_ = 0;
};

}  // namespace railyard::bond

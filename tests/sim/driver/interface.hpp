// The simulated driver's ry_ni: its links, and its conversation with the engine.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "tests/sim/driver/custody.hpp"
#include "tests/sim/driver/driver.hpp"
#include "tests/sim/driver/link.hpp"

namespace railyard::sim {

class Interface {
public:
    struct Arrival {
        std::shared_ptr<Frame> frame;
        PeerId from;
        Link* link = nullptr;  ///< Null if it broke, or if the frame comes from a trap.
        Lane lane = control_lane;
    };

    Interface(Driver& driver, Port& port, std::size_t slave, const ry_host& host, const ry_start& start);
    Interface(const Interface&) = delete;
    Interface& operator=(const Interface&) = delete;
    ~Interface();

    // The entries of ry_lnd.
    [[nodiscard]] ry_ni_info describe() const { return info_; }
    std::size_t send(const ry_link& to, std::span<ry_msg* const> msgs);
    void recv(std::uint64_t token, ry_msg* msg);
    void fence(ry_msg& msg);
    bool poll();
    [[nodiscard]] std::int64_t arm() const;
    ry_status query(const ry_process& peer, ry_link_facts& facts) const;
    void reset_link(const ry_process& peer);

    // What the world does to it.
    void wake();
    /// False if nobody listens for that PID.
    bool accept(std::uint32_t pid, std::shared_ptr<Connection> connection);
    void port_changed();
    void break_links();
    void deliver_late(std::shared_ptr<Frame> frame);
    void sever();

    // For its links.
    void parse(Arrival arrival, bool is_whole);
    void place(Hold sink, std::uint64_t offset, std::span<const std::byte> bytes);
    /// The memory is not touched any more. The engine hears of it from poll.
    void finish(Hold hold, ry_outcome outcome, std::uint32_t fetched = 0);
    void finish_in_a_while(Hold hold);

    [[nodiscard]] ry_process self() const { return {info_.nid, info_.pid}; }
    [[nodiscard]] Driver& driver() const { return driver_; }
    [[nodiscard]] Port& port() const { return port_; }
    [[nodiscard]] const DriverSpec& spec() const { return driver_.spec(); }
    [[nodiscard]] DriverStatistics& statistics() const { return driver_.statistics(); }
    [[nodiscard]] Custody& custody() { return custody_; }
    [[nodiscard]] std::size_t holdings() const;
    [[nodiscard]] bool awaits_a_silent_host() const;

private:
    enum class Context : std::uint8_t { loop, parse, callback };

    void later(Duration delay, World::Action action);
    void finalize(Hold hold, ry_outcome outcome, std::uint32_t fetched);
    void notify(ry_note_kind kind, ry_side side, const PeerId& peer, const char* cause);
    void refresh();
    void refuse_backlog();
    Link* link_for(const ry_link& to);
    void answer_hellos();
    void answer(const Arrival& arrival, Hold hold);
    void let_go(Hold hold);
    void drop_link(PeerId peer, bool is_graceful = false);
    void break_link(PeerId peer, ry_note_kind kind, ry_side side, const char* cause);
    void require_loop(const char* entry) const;
    void trace(const char* verb, const PeerId& peer, const ry_header& header) const;

    Driver& driver_;
    World& world_;
    Port& port_;
    std::size_t slave_;
    const ry_host& host_;
    bool listens_;
    ry_ni_info info_{};
    Custody custody_;
    std::map<PeerId, Link> links_;
    std::vector<std::shared_ptr<Connection>> backlog_;
    std::map<std::uint64_t, Arrival> arrivals_;  // By token, until recv.
    std::uint64_t tokens_ = 0;
    std::map<Hold, ry_outcome> finished_;             // Not finalized yet.
    std::multimap<TimePoint, World::Action> chores_;  // For poll.
    Context context_ = Context::loop;
    bool is_stirred_ = false;
    bool is_severed_ = false;
};

}  // namespace railyard::sim

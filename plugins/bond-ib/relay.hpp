// The data path: passes the engine's calls to one of several interfaces of the inner driver, and back.
//
// A bond that Railyard runs starts the driver once for each slave, and the one whose slave has the address is
// the *current* member. Messages pass as they are. So that a fence finds its message, the next member becomes
// current only when the last has finalized everything, which a driver does as soon as its address is gone.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "plugins/bond-ib/settings.hpp"
#include "railyard/error.hpp"
#include "wire/nid.hpp"

namespace railyard::bond {

/// What has passed since it was last taken.
struct Activity {
    static constexpr Duration interval = 20ms;

    /// More in an interval than a peer sends without hearing from us.
    [[nodiscard]] bool is_plenty() const { return arrivals >= 8 || arrived >= 16_KiB; }
    [[nodiscard]] bool is_empty() const { return arrivals == 0 && !has_sent; }

    unsigned arrivals = 0;
    Bytes arrived{};
    bool has_sent = false;
    ry_nid last_from{}, last_to{};
};

/// Most methods are those of ry_lnd.
class Relay {
public:
    Relay(const ry_host& host, const ry_lnd& inner, std::size_t members);
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;
    ~Relay() { shut_down(); }

    /// The first to be started is current, and its PID is that of all.
    Result<void> start(std::size_t member, const std::string& interface, ry_start start);
    void shut_down();

    /// The address is at that member now.
    void move_to(std::size_t member) { next_ = member; }
    /// The current member's address may be on another device now.
    void follow_address();
    /// The member that it leaves has not yet let go.
    [[nodiscard]] bool is_moving() const { return next_ != current_; }
    /// Makes the engine call describe.
    void report_change() { has_changed_ = true; }

    /// What a kernel has not yet taken is lost when its connection breaks. Railyard nodes send it again.
    [[nodiscard]] bool needs_draining();
    /// Takes no new messages until resume().
    void pause() { is_paused_ = true; }
    void resume() { is_paused_ = false; }
    [[nodiscard]] bool is_drained();

    [[nodiscard]] const Activity& activity() const { return activity_; }
    Activity take_activity() { return std::exchange(activity_, {}); }
    /// The inner driver is up on the member that has the address.
    [[nodiscard]] bool is_up() const { return next_ == current_ && info_.state == RY_NI_UP; }
    [[nodiscard]] const ry_ni_info& info() const { return info_; }

    std::size_t send(const ry_link& link, std::span<ry_msg* const> msgs);
    void recv(std::uint64_t token, ry_msg* msg);
    void fence(ry_msg& msg);
    bool poll(TimePoint now);
    [[nodiscard]] TimePoint arm();
    [[nodiscard]] bool query(const ry_process& peer, ry_link_facts& facts);
    ry_status ctl(ry_command command, const void* argument);
    ry_status register_memory(const ry_region& region, ry_error& error);
    void deregister_memory(const ry_region& region);
    void show(const ry_report& report);
    /// For all members, or a failover would undo it. The first refusal ends it.
    ry_status command(std::span<const char* const> words, ry_error& error);

private:
    using Peers = std::unordered_set<ry_process, wire::ProcessHash, wire::ProcessEqual>;
    struct Member : ry_host {
        std::size_t index = 0;
        ry_ni* ni = nullptr;
        bool is_started = false;
    };
    /// An arrival that the engine may still ask for. Its place in `arrivals_` is the engine's token.
    struct Arrival {
        std::size_t member = 0;
        std::uint64_t token = 0;
    };

    [[nodiscard]] ry_ni* current() const { return members_[current_].ni; }
    [[nodiscard]] bool takes_messages() const { return !is_paused_ && next_ == current_; }
    [[nodiscard]] ry_ni_info describe_current() const;
    [[nodiscard]] std::optional<ry_link_facts> facts_of(const ry_process& peer);
    [[nodiscard]] bool has_news() const;
    void tell_engine();
    ry_verdict parse(const Member& member, ry_arrival arrival);
    void notify(const Member& member, const ry_note& note);

    const ry_host& host_;
    const ry_lnd& inner_;
    std::vector<Member> members_;
    std::size_t current_ = 0, next_ = 0;
    ry_ni_info info_{};
    TimePoint now_{};

    std::size_t held_ = 0;  ///< Messages that the current member has.
    std::vector<Arrival> arrivals_;
    std::vector<std::size_t> free_arrivals_;
    std::vector<ry_msg*> orphans_;  ///< Given for arrivals of a member that is no longer current.
    Peers owed_room_;

    bool is_paused_ = false;
    bool has_changed_ = false;
    bool has_moved_ = false;

    Activity activity_;
    TimePoint last_traffic_{};
    Peers plain_peers_;  ///< Not known to be Railyard nodes. One is forgotten when its link ends.
};

}  // namespace railyard::bond

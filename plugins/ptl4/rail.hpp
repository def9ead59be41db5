// An open adapter: its peers, and which of them each event is for.
#pragma once

#include <unordered_map>

#include "plugins/kit/watch.hpp"
#include "plugins/ptl4/peer.hpp"

namespace railyard::ptl4 {

class Rail {
public:
    /// Sets the context's own NID and PID. Throws Failure.
    Rail(Context& context, std::unique_ptr<Adapter> adapter);

    void send(const ry_link& link, std::span<ry_msg* const> msgs);
    /// False if the token is of a session that has ended.
    [[nodiscard]] bool recv(SlotKey token, ry_msg* msg);
    [[nodiscard]] Peer* find(const ry_process& process);
    void reset(const ry_process& process);
    /// Ends every session, before the rail is destroyed in mid-run.
    void abandon(const Fault& fault);

    bool poll();
    [[nodiscard]] TimePoint next_poll() const;
    /// It has lost events, and must be opened anew.
    [[nodiscard]] bool is_broken() const { return is_broken_; }
    void show(const ry_report& report) const;

private:
    [[nodiscard]] PortalsId id_of(const ry_process& process) const;
    [[nodiscard]] ry_process process_of(PortalsId id) const;
    [[nodiscard]] Peer* find_or_add(PortalsId id);
    void forget_quiet_peers();
    void handle(const Event& event);
    void receive(const Event& event);
    void tick();
    void advance_peers();

    Context& context_;
    Commons commons_;
    kit::Watch watch_;
    std::unordered_map<std::uint64_t, Peer> peers_;
    TimePoint next_sweep_;
    bool is_broken_ = false;
};

}  // namespace railyard::ptl4

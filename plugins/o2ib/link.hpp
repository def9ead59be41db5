// An interface's way to one next hop: its connections, whoever made them, and the calls that make them.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plugins/o2ib/connection.hpp"

namespace railyard::o2ib {

using Connections = std::vector<std::unique_ptr<Connection>>;

class Link : public Alarm {
public:
    /// Connections that close are moved to `closed`.
    Link(Adapter& adapter, Connections& closed, const ry_process& peer);

    [[nodiscard]] const ry_process& peer() const { return peer_; }
    [[nodiscard]] std::string name() const;
    [[nodiscard]] Stamp stamp() const { return is_idle() ? context_.stamp() : stamp_; }
    [[nodiscard]] bool has_flag(std::uint32_t flag) const { return (flags_ & flag) != 0; }
    [[nodiscard]] bool is_idle() const { return !is_started_; }
    /// It has nothing to do, and has learnt nothing from rejects.
    [[nodiscard]] bool is_spent() const { return is_idle() && proposal_.terms == adapter_.shape.terms; }
    [[nodiscard]] std::size_t connection_count() const { return connections_.size(); }
    [[nodiscard]] bool is_sending() const;

    void send(std::uint32_t flags, std::span<ry_msg* const> msgs);
    void accept(CmId id, const Message& request, unsigned reads);
    void query(ry_link_facts& facts);
    /// Ends every connection and fails every message, with no note.
    void reset();

    void wake_at(TimePoint time);
    void ring();

    // From its connections.

    void established(Connection& connection);
    void rejected(Connection& connection, const Reject& reject);
    void lost(Connection& connection, const Fault& fault, bool was_in_use);

private:
    void begin();
    void give_up(const Fault& fault);
    void remove(const Connection& connection);
    void close_other_incarnations(Stamp current);
    void dial_if_needed();
    Connection& add(Lane lane);
    [[nodiscard]] Connection* next_connection(Lane lane);
    /// From the back, since a visit may close the connection, or all of them.
    void each_connection(const auto& visit) {
        for (std::size_t index = connections_.size(); index-- > 0;) {
            if (index < connections_.size()) visit(*connections_[index]);
        }
    }
    [[nodiscard]] std::size_t count(Lane lane) const;
    void deal();

    Adapter& adapter_;
    Context& context_;
    Connections& closed_;
    const ry_process peer_;
    std::uint32_t flags_ = 0;

    bool is_started_ = false;
    Stamp stamp_ = Stamp::unknown;
    Connections connections_;
    std::size_t turn_ = 0;
    List<Transfer> unassigned_;

    Proposal proposal_;
    unsigned rejects_ = 0;
    TimePoint next_dial_{};
    bool has_asked_for_lane_ = false;
};

}  // namespace railyard::o2ib

// The messages and regions that a driver holds, and the rules of lnd.h for handing them over.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <tuple>

#include "railyard/address.hpp"
#include "railyard/lnd.h"
#include "tests/sim/driver/connection.hpp"

namespace railyard::sim {

/// Names one use of a message. Unlike its address, it is never reused.
enum class Hold : std::uint64_t { none = 0 };

/// One interface's holdings.
class Custody {
public:
    struct Held {
        ry_msg* msg;
        ry_msg as_given;
        PeerId peer;
        bool is_sent;  ///< Given to send, not to recv.
        bool is_for_gateway = false;
        bool is_fenced = false;
        bool has_credit = false;
        bool has_peer_credit = false;
    };

    Custody(World& world, std::string name) : world_{world}, name_{std::move(name)} {}

    Hold take_to_send(ry_msg& msg, const ry_link& link, const ry_ni_info& info);
    /// `longest` is what the arrival has room for.
    Hold take_to_receive(ry_msg& msg, const PeerId& peer, std::uint32_t longest);
    /// Hold::none if the engine had no right to ask.
    Hold note_fence(ry_msg& msg);
    ry_msg* give_back(Hold hold);

    [[nodiscard]] const Held* find(Hold hold) const;
    [[nodiscard]] std::size_t count() const { return held_.size(); }
    [[nodiscard]] std::uint32_t credits() const { return credits_; }
    [[nodiscard]] std::size_t count_sent(const PeerId& peer, Lane lane) const;
    [[nodiscard]] bool touches(std::span<const std::byte> memory) const;

    /// Copies between `bytes` and the message's buffer, from `offset` on and as far as the buffer goes.
    void read(Hold hold, std::uint64_t offset, std::span<std::byte> bytes) const;
    void write(Hold hold, std::uint64_t offset, std::span<const std::byte> bytes) const;

    void add_region(const ry_region& region);
    void remove_region(const ry_region& region);
    [[nodiscard]] std::size_t region_count() const { return regions_.size(); }

private:
    struct Load {
        std::array<std::size_t, lanes.size()> sent{};
        std::uint32_t credits = 0;
        std::uint32_t control = 0;
    };

    Hold take(ry_msg& msg, const PeerId& peer, bool is_sent);
    void check_buffer(const ry_buffer& buffer) const;
    void check_header(const ry_msg& msg, const ry_link& link, const ry_ni_info& info) const;
    void require(bool condition, std::string_view otherwise) const;

    World& world_;
    std::string name_;
    std::uint64_t holds_ = 0;
    std::map<Hold, Held> held_;
    std::map<const ry_msg*, Hold> by_address_;
    std::map<PeerId, Load> loads_;
    std::uint32_t credits_ = 0;
    std::map<std::uint32_t, const ry_region*> regions_;
};

[[nodiscard]] Lane lane_of(const ry_msg& msg);

}  // namespace railyard::sim

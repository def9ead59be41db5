// The plugin's record of one message, to send or arrived, from first to last.
#pragma once

#include <memory>
#include <vector>

#include "platform/list.hpp"
#include "plugins/o2ib/memory.hpp"
#include "railyard/units.hpp"

namespace railyard::o2ib {

class Connection;

using platform::List;

enum class Step : std::uint8_t {
    unsent,
    // What it waits for:
    recv,        ///< The engine's answer to an arrival.
    put_answer,  ///< PUT_ACK or PUT_NAK.
    done,        ///< The peer's DONE, for memory that we exposed.
    adapter,     ///< The completion of its last work request.
    // What it must post next, which costs no credit:
    acknowledge,
    write,
    read,
    report,  ///< A NAK or a DONE, with `status`.
    revoke,
};

struct Transfer : platform::Link<> {
    [[nodiscard]] bool is_priority() const { return (msg->flags & RY_MSG_PRIORITY) != 0; }
    /// The part of the message's buffer that moves.
    [[nodiscard]] ry_buffer buffer() const { return {msg->buffer.segments, msg->buffer.offset, length}; }

    std::uint64_t id = 0;   ///< Its token and its cookie. The lowest bit is free for `revoke_by_send`.
    ry_msg* msg = nullptr;  ///< Null before recv, and once the engine has it back.
    Connection* connection = nullptr;
    TimePoint deadline = TimePoint::max();
    Type type = Type::immediate;  ///< Of the request.
    Step step = Step::unsent;
    bool is_ours = false;
    bool is_parked = false;
    bool is_fenced = false;
    std::uint32_t length = 0;
    std::int32_t status = 0;

    Mapping mapping;
    std::uint64_t peer_cookie = 0;
    std::uint32_t peer_key = 0;
    std::vector<Fragment> peer_fragments;
    const std::uint8_t* payload = nullptr;
    std::vector<std::uint8_t> parked_payload;
};

/// In a cookie, between Railyard nodes: the key is a window's, so let the DONE invalidate it.
inline constexpr std::uint64_t revoke_by_send = 1;

/// Records are reused, with their vectors' memory; ids are not.
class Transfers {
public:
    [[nodiscard]] Transfer& make() {
        if (spare_.empty()) {
            spare_.push_back(*all_.emplace_back(std::make_unique<Transfer>()));
            all_.back()->id = next_use | (all_.size() - 1) << 1U;
        }
        Transfer& transfer = spare_.front();
        spare_.pop_front();
        return transfer;
    }

    /// Its message and its mapping must have been let go.
    void recycle(Transfer& transfer) {
        transfer.unlink();
        transfer.id += next_use;
        transfer.connection = nullptr;
        transfer.step = Step::unsent;
        transfer.is_ours = transfer.is_parked = transfer.is_fenced = false;
        spare_.push_front(transfer);
    }

    /// Only one that a connection holds.
    [[nodiscard]] Transfer* find(std::uint64_t id) const {
        const std::size_t index = id % next_use >> 1U;
        Transfer* transfer = index < all_.size() ? all_[index].get() : nullptr;
        const bool is_it = transfer != nullptr && transfer->id == (id & ~revoke_by_send);
        return is_it && transfer->connection != nullptr ? transfer : nullptr;
    }

private:
    static constexpr std::uint64_t next_use = std::uint64_t{1} << 26U;

    List<Transfer> spare_;
    std::vector<std::unique_ptr<Transfer>> all_;
};

inline void move_to(List<Transfer>& list, Transfer& transfer, Step step) {
    transfer.step = step;
    platform::move_to(list, transfer);
}

}  // namespace railyard::o2ib

// The flow control of one connection: nothing is sent unless the peer has a buffer posted for it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace railyard::o2ib {

inline constexpr unsigned most_noops = 2;

/// For the peer's requests, for the answers to ours, and for NOOPs.
[[nodiscard]] constexpr unsigned receives_for(unsigned depth) { return 2 * depth + most_noops; }

/// The user's mark, scaled to the depth that was agreed. It stays below the depth, since data leaves one
/// credit unspent; and above a third of it, or a slow peer could be sent more NOOPs than it has buffers for.
[[nodiscard]] constexpr unsigned high_water(unsigned mark, unsigned peer_credits, unsigned depth) {
    return std::clamp(mark * depth / peer_credits, depth / 3 + 1, depth - 1);
}

class Credits {
public:
    Credits() = default;
    Credits(unsigned depth, unsigned mark) : depth_{depth}, mark_{mark}, ours_{depth}, theirs_{depth} {}

    // Our requests. The last credit is kept for priority messages.

    [[nodiscard]] bool can_spend(bool is_priority, bool wants_answer) const {
        return ours_ > (is_priority ? 0U : 1U) && (!wants_answer || unanswered_ < depth_);
    }
    void spend(bool wants_answer) {
        --ours_;
        if (wants_answer) ++unanswered_;
    }
    void answered() { --unanswered_; }
    /// False if the peer returns more than we have spent.
    [[nodiscard]] bool regain(unsigned count) { return (ours_ += count) <= depth_; }

    // The peer's requests.

    /// One has come. False if the peer had no credit for it.
    [[nodiscard]] bool charge() {
        if (theirs_ == 0) return false;
        --theirs_;
        return true;
    }
    /// It waits for the user, for any length of time.
    void park() { ++parked_; }
    void unpark() { --parked_; }
    /// We are done with it.
    void release() { ++owed_; }
    /// What the message that is leaving now must carry.
    [[nodiscard]] std::uint8_t repay() {
        theirs_ += owed_;
        return static_cast<std::uint8_t>(std::exchange(owed_, 0));
    }
    /// Whether to repay by a NOOP. With requests parked, the mark may be out of the peer's reach.
    [[nodiscard]] bool is_due() const { return owed_ >= mark_ || (owed_ > 0 && parked_ > 0 && theirs_ <= 1); }

private:
    unsigned depth_ = 0;
    unsigned mark_ = 1;
    unsigned ours_ = 0;
    unsigned theirs_ = 0;
    unsigned unanswered_ = 0;
    unsigned owed_ = 0;
    unsigned parked_ = 0;
};

}  // namespace railyard::o2ib

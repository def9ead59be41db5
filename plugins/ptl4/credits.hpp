// The credits of one session, both ways.
#pragma once

#include <algorithm>
#include <cstdint>

namespace railyard::ptl4 {

/// A grant is a running total, so one that is repeated or overtaken does no harm.
class Credits {
public:
    explicit Credits(std::uint32_t depth = 0) : depth_{depth} {}

    [[nodiscard]] std::uint32_t depth() const { return depth_; }

    [[nodiscard]] std::uint64_t available() const { return depth_ + granted_ - spent_; }
    void spend() { ++spent_; }
    /// False if it gives back more than was spent.
    [[nodiscard]] bool take_grant(std::uint64_t grant) {
        if (grant > spent_) return false;
        granted_ = std::max(granted_, grant);
        return true;
    }

    /// False if the peer had no credit for this message.
    [[nodiscard]] bool admit() { return ++received_ <= depth_ + told_; }
    /// An admitted message has been dealt with.
    void release() { ++released_; }
    [[nodiscard]] std::uint64_t make_grant() { return told_ = released_; }
    [[nodiscard]] std::uint64_t owed() const { return released_ - told_; }
    [[nodiscard]] std::uint64_t held_by_peer() const { return depth_ + told_ - received_; }
    /// At half the depth; or sooner, while messages that await their recv keep the peer short.
    [[nodiscard]] bool is_grant_due() const { return owed() > 0 && owed() >= held_by_peer(); }

private:
    std::uint32_t depth_;
    std::uint64_t spent_ = 0;
    std::uint64_t granted_ = 0;
    std::uint64_t received_ = 0;
    std::uint64_t released_ = 0;
    std::uint64_t told_ = 0;
};

}  // namespace railyard::ptl4

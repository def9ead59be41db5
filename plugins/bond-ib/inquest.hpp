// Tells a silent slave from a dead peer, by who answers on which slave. Pure: time is an argument.
//
// The active slave is acquitted by any peer's answer. It is convicted only if, round after round, another
// slave gets an answer that it does not. A dead peer answers on none, and so moves nothing.
#pragma once

#include <array>
#include <optional>

#include "plugins/bond-ib/settings.hpp"

namespace railyard::bond {

enum class Answer : std::uint8_t {
    none,
    standby,  ///< From a passive slave of a bond that Railyard runs on the peer.
    real,
};

class Inquest {
public:
    /// Whom a round asks. Each is wider than the one before.
    enum class Round : std::uint8_t { one_peer, all_peers, all_slaves };
    struct Step {
        std::optional<Round> round{};
        std::optional<SlaveIndex> better{};  ///< The active slave is silent, and this one is not.
    };

    /// Asks for an inquest. It opens when the last one is long enough ago.
    void request(TimePoint now);
    /// `gives_way`: of the two hosts, this is the one to move if each reaches only the other's standby.
    void answered(SlaveIndex slave, SlaveIndex active, Answer answer, bool gives_way, TimePoint now);
    /// The active slave works, or is another one now.
    void close(TimePoint now);

    [[nodiscard]] Step advance(TimePoint now);
    [[nodiscard]] TimePoint next() const { return next_; }

private:
    struct Tally {
        Answer answer = Answer::none;  ///< The best of this round.
        unsigned rounds_won = 0;
    };

    [[nodiscard]] std::optional<SlaveIndex> judge_round();
    void end(TimePoint now, unsigned failures);

    unsigned rounds_ = 0;  ///< 0 while no inquest is open.
    TimePoint next_ = never;
    TimePoint rest_ends_{};
    unsigned failures_ = 0;  ///< Inquests in a row that found nothing.
    Answer active_answer_ = Answer::none;
    std::array<Tally, most_slaves> tallies_{};
};

}  // namespace railyard::bond

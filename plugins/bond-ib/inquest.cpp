#include "plugins/bond-ib/inquest.hpp"

#include <algorithm>

namespace railyard::bond {
namespace {

constexpr Duration round_time = 5ms;
constexpr unsigned rounds_to_win = 4;
/// The second is for an inquest in which some slave has won a round.
constexpr unsigned most_fruitless_rounds = 5, most_rounds = 16;
constexpr Duration shortest_rest = 15ms;
constexpr unsigned most_rest_doublings = 6;

}  // namespace

void Inquest::request(TimePoint now) {
    if (rounds_ == 0) next_ = std::max(now, rest_ends_);
}

void Inquest::answered(SlaveIndex slave, SlaveIndex active, Answer answer, bool gives_way, TimePoint now) {
    if (slave == active) {
        active_answer_ = std::max(active_answer_, answer);
        if (answer == Answer::real) close(now);
        return;
    }
    // The peer sees the mirror image, and if both moved they would miss each other again.
    if (answer <= active_answer_ || (active_answer_ == Answer::standby && !gives_way)) return;
    if (rounds_ > 0) {
        tallies_.at(slave).answer = std::max(tallies_.at(slave).answer, answer);
    } else if (failures_ > 0) {
        rest_ends_ = next_ = now;  // The last inquest gave up too soon.
    }
}

void Inquest::close(TimePoint now) { end(now, 0); }

void Inquest::end(TimePoint now, unsigned failures) {
    rounds_ = 0;
    next_ = never;
    failures_ = failures;
    rest_ends_ = now + shortest_rest * (1U << failures);
}

std::optional<SlaveIndex> Inquest::judge_round() {
    for (SlaveIndex slave = 0; slave < tallies_.size(); ++slave) {
        Tally& tally = tallies_.at(slave);
        if (std::exchange(tally.answer, Answer::none) > active_answer_ && ++tally.rounds_won == rounds_to_win)
            return slave;
    }
    return std::nullopt;
}

Inquest::Step Inquest::advance(TimePoint now) {
    if (now < next_) return {};
    if (rounds_ == 0) {
        tallies_ = {};
        active_answer_ = Answer::none;
    } else if (const auto better = judge_round()) {
        close(now);
        return {.better = better};
    }
    const bool has_lead =
        std::ranges::any_of(tallies_, [](const Tally& tally) { return tally.rounds_won > 0; });
    if (rounds_ >= (has_lead ? most_rounds : most_fruitless_rounds)) {
        end(now, std::min(failures_ + 1, most_rest_doublings));
        return {};
    }
    next_ = now + round_time;
    return {.round = static_cast<Round>(std::min(rounds_++, static_cast<unsigned>(Round::all_slaves)))};
}

}  // namespace railyard::bond

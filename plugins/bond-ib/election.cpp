#include "plugins/bond-ib/election.hpp"

#include <algorithm>
#include <utility>

namespace railyard::bond {
namespace {

constexpr Duration trial_interval = 20ms;
constexpr unsigned most_trial_doublings = 5;
constexpr unsigned answers_after_carrier = 3;
/// Doubled for each further silence, which gives a hold-down of 0.16 to 10 s.
constexpr unsigned answers_after_silence = 8;
constexpr unsigned most_silences = 7;
constexpr Duration forgiveness = 60s;

}  // namespace

const char* describe(Fitness fitness) {
    switch (fitness) {
        case Fitness::down: return "down";
        case Fitness::failed: return "failed";
        case Fitness::silent: return "silent";
        case Fitness::going_down: return "going_down";
        case Fitness::coming_up: return "coming_up";
        case Fitness::unproved: return "unproved";
        case Fitness::up: return "up";
    }
    return "unknown";
}

Election::Election(const Settings& settings, const std::vector<bool>& carriers) : settings_{settings} {
    for (const bool carrier : carriers) slaves_.push_back({.has_carrier = carrier, .counts_as_up = carrier});
    active_ = fittest_with_carrier().value_or(settings.primary.value_or(0));
}

Fitness Election::fitness(SlaveIndex slave) const {
    const Slave& it = slaves_[slave];
    if (!it.has_carrier) return it.counts_as_up ? Fitness::going_down : Fitness::down;
    return it.counts_as_up ? it.verdict : Fitness::coming_up;
}

void Election::set_carrier(SlaveIndex slave, bool has_carrier, TimePoint now) {
    Slave& it = slaves_[slave];
    if (std::exchange(it.has_carrier, has_carrier) == has_carrier) return;
    const Duration delay = has_carrier ? settings_.updelay : settings_.downdelay;
    it.delay_ends = has_carrier == it.counts_as_up ? never : now + delay;
}

void Election::put_on_trial(Slave& slave, Fitness verdict, unsigned answers, TimePoint now) {
    slave.verdict = verdict;
    slave.answers_needed = answers;
    slave.answers = slave.unanswered = 0;
    slave.next_probe = now;
}

void Election::found_silent(SlaveIndex slave, TimePoint now) {
    Slave& it = slaves_[slave];
    if (now - std::exchange(it.last_silence, now) > forgiveness) it.silences = 0;
    it.silences = std::min(it.silences + 1, most_silences);
    put_on_trial(it, Fitness::silent, answers_after_silence << (it.silences - 1), now);
}

bool Election::is_on_trial(SlaveIndex slave) const {
    return slave != active_ && (fitness(slave) == Fitness::unproved || fitness(slave) == Fitness::silent);
}

bool Election::is_due_for_probe(SlaveIndex slave, TimePoint now) const {
    return is_on_trial(slave) && slaves_[slave].next_probe <= now;
}

void Election::probed(SlaveIndex slave, TimePoint now) {
    Slave& it = slaves_[slave];
    if (it.unanswered > 0) it.answers = 0;
    it.last_probe = now;
    it.next_probe = now + trial_interval * (1U << it.unanswered);
    it.unanswered = std::min(it.unanswered + 1, most_trial_doublings);
}

void Election::answered(SlaveIndex slave) {
    Slave& it = slaves_[slave];
    if (!is_on_trial(slave) || std::exchange(it.unanswered, 0) == 0) return;
    it.next_probe = it.last_probe + trial_interval;
    if (++it.answers >= it.answers_needed) trust(slave);
}

std::optional<SlaveIndex> Election::fittest_with_carrier() const {
    const auto merit = [&](SlaveIndex slave) {
        return std::pair{fitness(slave), slave == settings_.primary};
    };
    std::optional<SlaveIndex> best;
    for (SlaveIndex slave = 0; slave < slaves_.size(); ++slave) {
        if (has_carrier(slave) && (!best || merit(slave) > merit(*best))) best = slave;
    }
    return best;
}

bool Election::takes_primary_back(SlaveIndex primary, const SpeedOf& speed_of) {
    const bool is_away = fitness(primary) != Fitness::up;
    if (!std::exchange(was_primary_away_, is_away) || is_away || primary == active_) return false;
    return settings_.reselect == Reselect::always ||
           (settings_.reselect == Reselect::better && speed_of(primary) > speed_of(active_));
}

std::optional<Choice> Election::advance(TimePoint now, const SpeedOf& speed_of) {
    for (Slave& slave : slaves_) {
        if (slave.delay_ends > now) continue;
        slave.delay_ends = never;
        slave.counts_as_up = slave.has_carrier;
        if (slave.has_carrier) put_on_trial(slave, Fitness::unproved, answers_after_carrier, now);
    }
    // As in the kernel, a bond with nothing better does not wait out the updelay.
    const auto best = fittest_with_carrier();
    if (fitness(active_) == Fitness::unproved || (!slaves_[active_].counts_as_up && best == active_))
        activate(active_);
    const bool has_primary_back = settings_.primary && takes_primary_back(*settings_.primary, speed_of);

    if (!best) return std::nullopt;
    if (!slaves_[active_].counts_as_up) return Choice{*best, Choice::Reason::carrier};
    if (fitness(active_) == Fitness::failed && fitness(*best) > Fitness::silent)
        return Choice{*best, Choice::Reason::driver};
    if (has_primary_back) return Choice{*best, Choice::Reason::primary};
    return std::nullopt;
}

void Election::activate(SlaveIndex slave) {
    active_ = slave;
    Slave& it = slaves_[slave];
    it.counts_as_up = it.has_carrier;
    it.delay_ends = never;
    trust(slave);
}

TimePoint Election::next() const {
    TimePoint next = never;
    for (SlaveIndex slave = 0; slave < slaves_.size(); ++slave) {
        next = std::min(
            {next, slaves_[slave].delay_ends, is_on_trial(slave) ? slaves_[slave].next_probe : never});
    }
    return next;
}

}  // namespace railyard::bond

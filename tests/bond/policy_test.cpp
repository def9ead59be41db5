// The bond's decisions, on a clock of the test's.
#include <gtest/gtest.h>

#include <functional>

#include "plugins/bond-ib/election.hpp"
#include "plugins/bond-ib/inquest.hpp"
#include "plugins/bond-ib/witnesses.hpp"

namespace railyard::bond {
namespace {

/// Two slaves, of which the first is the primary. Every choice is carried out.
struct Ballot {
    explicit Ballot(Settings settings, const std::vector<bool>& carriers = {true, true})
        : election{(settings.primary = 0, settings), carriers} {}

    SlaveIndex run_for(Duration time) {
        for (const TimePoint end = now + time; now < end; now += 1ms) {
            for (const SlaveIndex slave : {0U, 1U}) {
                if (!election.is_due_for_probe(slave, now)) continue;
                election.probed(slave, now);
                if (peers_answer) election.answered(slave);
            }
            const auto speed = [&](SlaveIndex slave) { return Rate::from_bits_per_second(speeds.at(slave)); };
            if (const auto choice = election.advance(now, speed)) election.activate(choice->slave);
        }
        return election.active();
    }
    SlaveIndex carrier(SlaveIndex slave, bool is_up, Duration then) {
        election.set_carrier(slave, is_up, now);
        return run_for(then);
    }

    Election election;
    TimePoint now{1h};
    bool peers_answer = true;
    std::array<double, 2> speeds{1e9, 1e9};
};

TEST(BondElection, StartsOnThePrimaryIfThatHasACarrier) {
    EXPECT_EQ((Election{{.primary = 1}, {true, true}}.active()), 1U);
    EXPECT_EQ((Election{{.primary = 1}, {true, false}}.active()), 0U);
    EXPECT_EQ((Election{{}, {false, true, true}}.active()), 1U);
}

TEST(BondElection, ThePrimaryReturnsAsItsReselectSays) {
    const auto after_return = [](Reselect reselect, double primary_speed) {
        Ballot ballot{{.reselect = reselect}};
        ballot.speeds[0] = primary_speed;
        EXPECT_EQ(ballot.carrier(0, false, 1ms), 1U);
        const SlaveIndex active = ballot.carrier(0, true, 1s);
        EXPECT_EQ(ballot.carrier(1, false, 1ms), 0U);
        return active;
    };
    EXPECT_EQ(after_return(Reselect::always, 1e8), 0U);
    EXPECT_EQ(after_return(Reselect::better, 1e9), 1U);
    EXPECT_EQ(after_return(Reselect::better, 1e10), 0U);
    EXPECT_EQ(after_return(Reselect::failure, 1e10), 1U);
}

TEST(BondElection, TheDelaysSitOutAFlicker) {
    Ballot ballot{{.updelay = 500ms, .downdelay = 200ms}};
    EXPECT_EQ(ballot.carrier(0, false, 199ms), 0U);
    EXPECT_EQ(ballot.election.fitness(0), Fitness::going_down);
    EXPECT_EQ(ballot.carrier(0, true, 1s), 0U);
    EXPECT_EQ(ballot.carrier(0, false, 201ms), 1U);

    EXPECT_EQ(ballot.carrier(0, true, 499ms), 1U);
    EXPECT_EQ(ballot.carrier(0, false, 1ms), 1U);
    EXPECT_EQ(ballot.carrier(0, true, 499ms), 1U);
    EXPECT_EQ(ballot.run_for(100ms), 0U);
}

TEST(BondElection, WithNoSlaveUpTheFirstIsTakenDespiteItsUpdelay) {
    for (const SlaveIndex first : {0U, 1U}) {
        Ballot ballot{{.updelay = 10s}};
        ballot.carrier(0, false, 1ms);
        ballot.carrier(1, false, 3s);
        EXPECT_EQ(ballot.carrier(first, true, 1ms), first);
        EXPECT_EQ(ballot.election.fitness(first), Fitness::up);
    }
}

TEST(BondElection, APrimaryReturnsOnlyOncePeersAnswerOnIt) {
    Ballot ballot{{}};
    ballot.peers_answer = false;
    ballot.carrier(0, false, 1ms);
    EXPECT_EQ(ballot.carrier(0, true, 30s), 1U);
    ballot.peers_answer = true;
    EXPECT_EQ(ballot.run_for(700ms), 0U);
}

TEST(BondElection, EachSilenceDoublesTheHoldDownUntilItIsForgiven) {
    Ballot ballot{{}};
    const auto hold_down = [&] {
        const TimePoint start = ballot.now;
        ballot.election.found_silent(0, start);
        ballot.election.activate(1);
        while (ballot.run_for(1ms) != 0 && ballot.now < start + 1min) continue;
        return (ballot.now - start + 20ms) / 160ms;
    };
    for (const int expected : {1, 2, 4, 8, 16, 32, 64, 64}) EXPECT_EQ(hold_down(), expected);
    ballot.run_for(61s);
    EXPECT_EQ(hold_down(), 1);
}

TEST(BondElection, AnOperatorsChoiceStandsUntilThePrimaryComesBack) {
    Ballot ballot{{}};
    ballot.election.activate(1);
    EXPECT_EQ(ballot.run_for(10s), 1U);
    ballot.carrier(0, false, 1s);
    EXPECT_EQ(ballot.carrier(0, true, 1s), 0U);
}

TEST(BondElection, ASlaveWithoutItsDriverIsLeftButNotForAnotherSuch) {
    Ballot ballot{{}};
    ballot.election.found_failed(0);
    EXPECT_EQ(ballot.run_for(10s), 1U);
    ballot.election.found_failed(1);
    EXPECT_EQ(ballot.run_for(10s), 1U);
}

/// Slave 0 is active, and the engine doubts a link all the time.
struct Hearing {
    std::optional<SlaveIndex> run_for(Duration time, Answer on_active, Answer on_passive,
                                      bool gives_way = true) {
        for (const TimePoint end = now + time; now < end; now += 1ms) {
            inquest.request(now);
            const Inquest::Step step = inquest.advance(now);
            if (step.better) return step.better;
            if (!step.round) continue;
            ++rounds;
            if (on_active != Answer::none) inquest.answered(0, 0, on_active, gives_way, now);
            if (step.round != Inquest::Round::all_slaves) continue;
            ++broadcasts;
            if (on_passive != Answer::none) inquest.answered(1, 0, on_passive, gives_way, now);
        }
        return std::nullopt;
    }

    Inquest inquest;
    TimePoint now{1h};
    int rounds = 0, broadcasts = 0;
};

TEST(BondInquest, ASlaveThatAloneGetsNoAnswerIsLeft) {
    EXPECT_EQ(Hearing{}.run_for(31ms, Answer::none, Answer::real), 1U);
    EXPECT_EQ(Hearing{}.run_for(31ms, Answer::none, Answer::standby, false), 1U);
    EXPECT_EQ(Hearing{}.run_for(29ms, Answer::none, Answer::real), std::nullopt);
}

TEST(BondInquest, ASlowPeerCostsNoBroadcast) {
    Hearing hearing;
    EXPECT_EQ(hearing.run_for(10s, Answer::real, Answer::real), std::nullopt);
    EXPECT_EQ(hearing.broadcasts, 0);
    EXPECT_LT(hearing.rounds, 700);
}

TEST(BondInquest, ADeadPeerMovesNothingAndIsAskedEverMoreSeldom) {
    for (const Answer answer : {Answer::none, Answer::standby}) {
        Hearing hearing;
        EXPECT_EQ(hearing.run_for(60s, answer, answer), std::nullopt);
        EXPECT_LT(hearing.broadcasts, 200);
        EXPECT_EQ(hearing.run_for(1100ms, Answer::none, Answer::real), 1U);
    }
}

TEST(BondInquest, OfTwoHostsThatReachOnlyEachOthersStandbyOneMoves) {
    EXPECT_EQ(Hearing{}.run_for(1s, Answer::standby, Answer::real, true), 1U);
    EXPECT_EQ(Hearing{}.run_for(10s, Answer::standby, Answer::real, false), std::nullopt);
}

TEST(BondWitnesses, ThoseThatNeverAnswerDisplaceOnlyEachOther) {
    const auto host = [](std::uint8_t last) {
        return platform::IpAddress{std::array<std::uint8_t, 4>{198, 18, 0, last}};
    };
    Witnesses witnesses;
    for (std::uint8_t last = 1; last <= 3; ++last) witnesses.shows_life(host(last), TimePoint{last * 1s});
    for (std::uint8_t last = 10; last < 100; ++last) witnesses.want(host(last), TimePoint{5s});
    std::vector<platform::IpAddress> kept;
    for (const Witness& witness : witnesses.all()) kept.push_back(witness.address);
    EXPECT_EQ(kept, (std::vector{host(3), host(2), host(1), host(99)}));
}

TEST(BondWitnesses, AHostThatMayBeRestartingIsSeldomProbed) {
    const platform::IpAddress host{std::array<std::uint8_t, 4>{198, 18, 0, 1}};
    Witnesses witnesses;
    witnesses.shows_life(host, TimePoint{1h});
    int seconds = 0;
    for (TimePoint now{1h + 11s}; now < TimePoint{1h + 10min}; now += 1s)
        seconds += witnesses.want(host, now).may_be_probed_until >= now ? 1 : 0;
    EXPECT_EQ(seconds, 18);
}

}  // namespace
}  // namespace railyard::bond

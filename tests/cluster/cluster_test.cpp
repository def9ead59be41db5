#include <gtest/gtest.h>

#include <set>

#include "cluster/verdict.hpp"

namespace railyard::cluster {
namespace {

TEST(ClusterSchedule, RoundsHoldSeparatePairsAndCoverWhatThePatternPromises) {
    for (const Pattern pattern : {Pattern::pairs, Pattern::all_to_all}) {
        for (std::size_t hosts = 2; hosts < 20; ++hosts) {
            const Schedule schedule{pattern, hosts};
            std::vector<std::set<std::size_t>> targets(hosts);
            for (std::size_t round = 0; round < schedule.rounds(); ++round) {
                std::set<std::size_t> busy;
                for (std::size_t host = 0; host < hosts; ++host) {
                    const auto target = schedule.target(round, host);
                    if (!target) continue;
                    EXPECT_TRUE(busy.insert(host).second && busy.insert(*target).second) << hosts;
                    EXPECT_TRUE(targets[host].insert(*target).second) << hosts;
                }
            }
            const std::size_t least = pattern == Pattern::pairs && hosts > 2 ? 2 : hosts - 1;
            for (const auto& reached : targets) EXPECT_GE(reached.size(), least) << hosts;
        }
    }
    EXPECT_EQ(Schedule(Pattern::pairs, 10000).rounds(), 4U);
}

/// The Mbit/s of a flow; zero if it fails.
using Fabric = std::function<double(std::size_t rail, std::size_t from, std::size_t to)>;

Survey surveyed(Pattern pattern, const Fabric& fabric, std::size_t hosts = 8) {
    Survey survey{pattern, std::vector<Host>(hosts), {{"0", "tcp"}, {"1", "tcp"}, {"all rails", ""}}};
    const Schedule schedule{pattern, hosts};
    for (std::size_t rail = 0; rail < 3; ++rail) {
        survey.rails[rail].ports.assign(hosts, Port{.speed = 1_gbit});
        for (std::size_t round = 0; round < schedule.rounds(); ++round) {
            for (std::size_t from = 0; from < hosts; ++from) {
                const auto to = schedule.target(round, from);
                if (!to) continue;
                const double mbit =
                    rail < 2 ? fabric(rail, from, *to) : fabric(0, from, *to) + fabric(1, from, *to);
                survey.rails[rail].flows.push_back({from, *to, 1_mbit * mbit, mbit == 0 ? "timed out" : ""});
            }
        }
    }
    return survey;
}

/// Each finding as "grade host rail peer", with a dash for what it does not name.
std::string blamed(const Survey& survey) {
    std::string text;
    for (const Finding& finding : judge(survey, 0.7).findings) {
        text += finding.grade == Grade::slow ? "slow" : "broken";
        for (const auto part : {finding.host, finding.rail, finding.peer})
            text += part ? " " + std::to_string(*part) : " -";
        text += ";";
    }
    return text;
}

TEST(ClusterVerdict, ASoundClusterHasNoFinding) {
    for (const Pattern pattern : {Pattern::pairs, Pattern::fan_in, Pattern::all_to_all}) {
        EXPECT_EQ(blamed(surveyed(pattern, [](auto, auto from, auto) { return from % 2 ? 900 : 800; })), "");
    }
}

TEST(ClusterVerdict, BlamesOnePortAndNotItsPartners) {
    for (const Pattern pattern : {Pattern::pairs, Pattern::fan_in, Pattern::all_to_all}) {
        for (const int mbit : {100, 0}) {
            const Fabric fabric = [=](auto rail, auto from, auto to) {
                return rail == 1 && (from == 5 || to == 5) ? mbit : 900;
            };
            EXPECT_EQ(blamed(surveyed(pattern, fabric)), mbit > 0 ? "slow 5 1 -;" : "broken 5 1 -;");
        }
    }
}

TEST(ClusterVerdict, TellsASlowSenderFromASlowReceiverInAnOddCluster) {
    for (std::size_t bad = 0; bad < 5; ++bad) {
        const Fabric fabric = [=](auto rail, auto, auto to) { return rail == 0 && to == bad ? 90 : 900; };
        const Verdict verdict = judge(surveyed(Pattern::pairs, fabric, 5), 0.7);
        ASSERT_EQ(verdict.findings.size(), 1U);
        EXPECT_EQ(verdict.findings[0].host, bad);
        EXPECT_EQ(verdict.findings[0].evidence, "it receives at 10% of the usual 900 Mbit/s");
    }
}

TEST(ClusterVerdict, AFaultOnEveryRailIsTheHosts) {
    const Fabric fabric = [](auto, auto from, auto to) { return from == 2 || to == 2 ? 0 : 900; };
    EXPECT_EQ(blamed(surveyed(Pattern::pairs, fabric)), "broken 2 - -;");
}

TEST(ClusterVerdict, AHostThatCannotFillItsRailsAtOnceIsSlow) {
    Survey survey = surveyed(Pattern::pairs, [](auto, auto, auto) { return 900; });
    for (Flow& flow : survey.rails.back().flows) {
        if (flow.from == 3) flow.rate = 1_gbit;
    }
    EXPECT_EQ(blamed(survey), "slow 3 - -;");
}

TEST(ClusterVerdict, AFaultOnEveryHostIsTheRailsUnlessItsLinksAreSlower) {
    EXPECT_EQ(blamed(surveyed(Pattern::pairs, [](auto rail, auto, auto) { return rail == 0 ? 0 : 900; })),
              "broken - 0 -;");
    Survey survey = surveyed(Pattern::pairs, [](auto rail, auto, auto) { return rail == 1 ? 90 : 900; });
    EXPECT_EQ(blamed(survey), "slow - 1 -;");
    survey.rails[1].ports.assign(8, Port{.speed = 100_mbit});
    EXPECT_EQ(blamed(survey), "");
}

TEST(ClusterVerdict, AHostWithNoPartnerDoesNotPass) {
    const Survey apart{
        Pattern::pairs, std::vector<Host>(2), {{"0", "tcp", {Port{}, {}}}, {"1", "tcp1", {{}, Port{}}}}};
    const Verdict verdict = judge(apart, 0.7);
    ASSERT_EQ(verdict.findings.size(), 2U);
    EXPECT_EQ(verdict.findings[1].grade, Grade::untested);
    EXPECT_EQ(verdict.findings[1].host, 1U);
}

TEST(ClusterVerdict, WhatNeitherEndExplainsLiesBetweenThem) {
    const Fabric fabric = [](auto rail, auto from, auto to) {
        return rail == 1 && from == 6 && to == 1 ? 0 : 900;
    };
    EXPECT_EQ(blamed(surveyed(Pattern::all_to_all, fabric)), "broken 6 1 1;");
}

}  // namespace
}  // namespace railyard::cluster

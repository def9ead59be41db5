// selection/ and health/, with time as an argument.
#include <gtest/gtest.h>

#include <vector>

#include "health/crawl.hpp"
#include "health/path_health.hpp"
#include "health/probe_schedule.hpp"
#include "health/stall_detector.hpp"
#include "selection/choice.hpp"
#include "selection/rate_meter.hpp"
#include "selection/round_trip.hpp"

namespace railyard {
namespace {

using health::PathHealth;
using health::ProbeSchedule;
using health::StallDetector;
using selection::PathView;
using selection::RateMeter;

constexpr TimePoint start{1h};
constexpr int waits = -1;
constexpr PathView full_gigabit{.outstanding = 600_KiB, .rate = 1_gbit, .has_room = false};

int chosen(const std::vector<PathView>& paths, Bytes backlog) {
    const auto choice = selection::choose(paths, 64_KiB, backlog);
    return choice ? static_cast<int>(choice->index) : waits;
}

TEST(Selection, TakesThePathThatFinishesFirst) {
    EXPECT_EQ(chosen({{.rate = 1_gbit}, {.rate = 2_gbit}}, {}), 1);
    EXPECT_EQ(chosen({{.rate = 1_gbit}, {.outstanding = 100_KiB, .rate = 2_gbit}}, {}), 0);
    EXPECT_EQ(chosen({{.rate = 1_gbit}, {.rate = 2_gbit, .round_trip = 1ms}}, {}), 0);
    EXPECT_EQ(chosen({full_gigabit}, {}), waits);
}

TEST(Selection, UsesASlowPathOnlyIfTheQueueWouldOutlastIt) {
    const std::vector<PathView> paths{full_gigabit, {.rate = 50_mbit}};
    EXPECT_EQ(chosen(paths, {}), waits);
    EXPECT_EQ(chosen(paths, 8_MiB), 1);
}

TEST(Selection, UsesAFarPathButShunsAVerySlowOneUntilItsTrial) {
    EXPECT_EQ(chosen({full_gigabit, {.rate = 1_gbit, .round_trip = 80ms}}, 32_MiB), 1);
    EXPECT_EQ(chosen({full_gigabit, {.rate = 10_mbit}}, 32_MiB), waits);
    const std::vector<PathView> paths{full_gigabit, {.rate = 10_mbit, .trial_due = true}};
    const auto trial = selection::choose(paths, 64_KiB, 32_MiB).value_or(selection::Choice{});
    EXPECT_EQ(trial.index, 1U);
    EXPECT_EQ(trial.trial, (600_KiB + 64_KiB) / 1_gbit);
}

TEST(Selection, SlicesOnlyWhatSavesARoundTrip) {
    const std::vector<PathView> near(2, {.rate = 1_gbit, .round_trip = 100us});
    const std::vector<PathView> far(2, {.rate = 1_gbit, .round_trip = 10ms});
    EXPECT_TRUE(selection::worth_slicing(near, 256_KiB));
    EXPECT_FALSE(selection::worth_slicing(near, 255_KiB));
    EXPECT_FALSE(selection::worth_slicing(far, 1_MiB));
    EXPECT_EQ(selection::slice_size(100_mbit, 1_GiB, 2), 64_KiB);
    EXPECT_EQ(selection::slice_size(100_gbit, 1_GiB, 2), 1_MiB);
    EXPECT_EQ(selection::slice_size(100_gbit, 1_MiB, 2), 256_KiB);
}

/// Keeps the window full on a link of `rate`.
void saturate(RateMeter& meter, TimePoint& now, Rate rate, Duration time) {
    meter.start(now);
    for (const TimePoint end = now + time; now < end;) {
        now += 64_KiB / rate;
        meter.delivered(64_KiB, meter.window() + 64_KiB, 100us, now);
    }
}

TEST(RateMeter, FollowsTheLinkDownAndUpWhateverItsSpeedClaims) {
    RateMeter meter{10_gbit};
    TimePoint now = start;
    for (const Rate rate : {100_mbit, 2_gbit, 500_mbit}) {
        saturate(meter, now, rate, 300ms);
        EXPECT_NEAR(meter.rate().bits_per_second() / rate.bits_per_second(), 1, 0.02);
        EXPECT_LT(meter.window() / rate, 10ms);
        EXPECT_GT(meter.window() / rate, 2ms);
    }
}

TEST(RateMeter, AnUnderfedSampleOnlyRaisesIt) {
    RateMeter meter{1_gbit};
    meter.start(start);
    meter.delivered(1_KiB, 1_KiB, 100us, start + 50ms);
    EXPECT_EQ(meter.rate(), 1_gbit);

    meter.missed(64_KiB, 50ms);
    EXPECT_LT(meter.rate(), 11_mbit);
    meter.start(start + 1s);
    meter.delivered(32_KiB, 32_KiB, 100us, start + 1s + 250us);
    EXPECT_GT(meter.rate(), 500_mbit);
}

TEST(RateMeter, ABurstThroughAShaperDoesNotShortenTheTimeAllowed) {
    RateMeter meter{10_gbit};
    TimePoint now = start;
    saturate(meter, now, 100_mbit, 300ms);
    meter.start(now);
    meter.delivered(64_KiB, 64_KiB, 100us, now + 50us);
    EXPECT_GT(meter.rate(), 1_gbit);
    EXPECT_GT(meter.time_for(64_KiB), 5ms);

    saturate(meter, now, 1_gbit, 300ms);
    EXPECT_LT(meter.time_for(64_KiB), 1ms);
}

TEST(RoundTrip, OurOwnQueueDoesNotLengthenIt) {
    selection::RoundTrip round_trip;
    round_trip.measured(100us, false);
    round_trip.measured(5ms, false);
    EXPECT_EQ(round_trip.value(), 100us);
    round_trip.measured(10s, true);
    EXPECT_GT(round_trip.value(), 100us);
    EXPECT_LT(round_trip.value(), 200us);
}

TEST(StallDetector, ConvictsOnlyWhileAnotherPathKeepsAnswering) {
    StallDetector stall;
    stall.progress(start);
    for (int burst = 0; burst < 100; ++burst) stall.witness(start + 10s + burst * 1us, 12ms);
    EXPECT_FALSE(stall.is_overdue(12ms)) << "the peer has only just woken up";

    stall.progress(start + 20s);
    for (int tick = 1; tick <= 12; ++tick) {
        EXPECT_FALSE(stall.is_overdue(12ms));
        stall.witness(start + 20s + tick * 1ms, 12ms);
    }
    EXPECT_TRUE(stall.is_overdue(12ms));
}

/// Fails the path, and gives the time for which it must then answer probes.
Duration time_to_return(PathHealth& health, TimePoint& now) {
    health.blame(PathState::suspect, now);
    const TimePoint failed = now;
    for (; !health.is_up(); now += 5ms) health.answered(false, now);
    return now - failed;
}

TEST(PathHealth, TheHoldDownGrowsWithFlapsIsCappedAndDecays) {
    PathHealth health;
    TimePoint now = start;
    health.answered(false, now);
    ASSERT_TRUE(health.is_up()) << "one answer proves a path that never failed";

    const Duration first = time_to_return(health, now);
    EXPECT_GT(time_to_return(health, now), first);
    for (int flap = 0; flap < 300; ++flap) EXPECT_LT(time_to_return(health, now), 500ms);
    EXPECT_GT(time_to_return(health, now), 300ms);
    now += 1min;
    EXPECT_EQ(time_to_return(health, now), first);
}

TEST(PathHealth, TheLastPathReturnsAtOnce) {
    PathHealth health;
    health.answered(true, start);
    health.blame(PathState::down, start);
    health.answered(true, start);
    EXPECT_TRUE(health.is_up());
}

TEST(ProbeSchedule, BacksOffToAFewProbesASecondAndRecovers) {
    ProbeSchedule probes;
    TimePoint now = start;
    for (int probe = 0; probe < 50; ++probe) {
        probes.sent(now);
        now = probes.due(10ms);
    }
    probes.sent(now);
    EXPECT_EQ(probes.due(10ms), now + 200ms);
    probes.answered(now);
    EXPECT_EQ(probes.due(10ms), now + 10ms);
}

TEST(ProbeSchedule, OnlyAnUnbrokenSecondOfRefusalsCounts) {
    ProbeSchedule probes;
    for (int tenth = 0; tenth < 10; ++tenth) probes.refused(start + tenth * 100ms);
    EXPECT_FALSE(probes.is_refusing(start + 950ms));
    probes.refused(start + 1s);
    EXPECT_TRUE(probes.is_refusing(start + 1s));
    probes.heard();
    probes.refused(start + 1100ms);
    EXPECT_FALSE(probes.is_refusing(start + 1100ms));
}

TEST(Crawl, OnlyBytesOfAnOldMessageThatGoOnMovingCount) {
    const TimePoint sent{10s};
    TimePoint now = sent;
    health::Crawl crawl;
    const auto is_on_after = [&](int looks, Bytes payload, Bytes begun) {
        while (looks-- > 0) crawl.look(payload, begun, sent, now += 200ms);
        return crawl.is_on();
    };

    EXPECT_FALSE(is_on_after(1, 1_MiB, 0_B));     // The request itself.
    EXPECT_FALSE(is_on_after(20, 4_KiB, 4_KiB));  // The peer's own messages.
    EXPECT_TRUE(is_on_after(4, 300_B, 0_B));
    EXPECT_TRUE(is_on_after(9, 0_B, 0_B));
    EXPECT_FALSE(is_on_after(1, 0_B, 0_B));
}

}  // namespace
}  // namespace railyard

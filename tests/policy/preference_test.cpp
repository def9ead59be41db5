// What rules, routes and NUMA distance make of a path.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "selection/choice.hpp"
#include "selection/policy.hpp"

namespace railyard::selection {
namespace {

using wire::Priority;

wire::NidRange range(std::string_view text) { return wire::NidRange::parse(text).value(); }

struct Rules {
    [[nodiscard]] Preference direct(std::string_view local, std::string_view remote) const {
        return prefer(list, Nid::parse(local).value(), Nid::parse(remote).value());
    }
    [[nodiscard]] Preference routed(std::string_view local, std::string_view gateway, std::string_view remote,
                                    std::uint32_t priority = 0, std::uint8_t hops = 1) const {
        const Address address = Address::parse(gateway).value();
        return prefer(list, Nid::parse(local).value(), Nid::parse(remote).value(),
                      Via{address.nids, priority, hops});
    }

    std::vector<wire::UdspRule> list;
};

void expect_best_first(const std::vector<Preference>& order) {
    EXPECT_EQ(std::ranges::adjacent_find(order, std::greater_equal{}) - order.begin(), std::ssize(order));
}

TEST(Preference, DirectPathsRankByNetsThenNidsThenPairs) {
    const Rules rules{{{.src = range("tcp9"), .priority = Priority::last_resort},
                       {.src = range("1@gni"), .dst = range("2@gni")},
                       {.dst = range("3@gni")},
                       {.src = range("4@gni"), .priority = Priority{7}},
                       {.src = range("5@gni"), .priority = Priority{6}},
                       {.src = range("gni1")},
                       {.dst = range("gni2 tcp9"), .priority = Priority{9}}}};
    expect_best_first(
        {rules.direct("0@gni2", "0@gni2"), rules.direct("0@gni1", "0@gni1"), rules.direct("5@gni", "0@gni"),
         rules.direct("4@gni", "3@gni"), rules.direct("4@gni", "0@gni"), rules.direct("0@gni", "3@gni"),
         rules.direct("1@gni", "2@gni"), rules.direct("1@gni", "0@gni"),
         rules.routed("0@gni1", "9@gni1", "0@gni2"), rules.direct("198.18.0.1@tcp9", "198.18.0.2@tcp9")});
    EXPECT_EQ(rules.direct("1@gni", "0@gni"), rules.direct("0@gni", "2@gni"));
}

TEST(Preference, RoutedPathsRankByPeerThenGatewayThenRouteThenInterface) {
    const Rules rules{{{.dst = range("[10-19]@kfi"), .rte = range("1@gni7"), .priority = Priority{1}},
                       {.dst = range("[10-19]@kfi"), .rte = range("2@gni"), .priority = Priority{2}},
                       {.dst = range("19@kfi")},
                       {.src = range("7@gni")}}};
    expect_best_first(
        {rules.routed("0@gni", "3@gni", "19@kfi", 9), rules.routed("0@gni", "1@gni,1@gni7", "10@kfi", 9),
         rules.routed("0@gni", "2@gni", "10@kfi"), rules.routed("7@gni", "3@gni", "10@kfi"),
         rules.routed("0@gni", "3@gni", "10@kfi"), rules.routed("7@gni", "3@gni", "10@kfi", 0, 2),
         rules.routed("7@gni", "3@gni", "10@kfi", 1)});
    EXPECT_EQ(rules.routed("0@gni", "2@gni", "20@kfi"), rules.routed("0@gni", "3@gni", "20@kfi"));
}

TEST(Preference, TheFirstRuleThatMatchesCounts) {
    const Rules rules{
        {{.dst = range("1@gni"), .priority = Priority{5}}, {.dst = range("*@gni"), .priority = Priority{1}}}};
    EXPECT_LT(rules.direct("0@gni", "2@gni"), rules.direct("0@gni", "1@gni"));
}

TEST(Numa, AnInterfaceIsWhereItsNearestCptIsOrElseItsDevice) {
    const NumaMap map{{{10, 0, 21, 32}, {}, {21, 0, 10, 21}, {32, 0, 21, 10}}};
    const auto distance = [&](int memory, std::vector<std::uint32_t> cpts, int device,
                              std::uint32_t level = 0) {
        return static_cast<int>(map.distance(NumaNode{memory}, cpts, NumaNode{device}, level));
    };
    EXPECT_EQ(distance(0, {}, 3), 32);
    EXPECT_EQ(distance(0, {3, 2}, 0), 21);
    EXPECT_EQ(distance(0, {1, 700}, 3), 32);
    EXPECT_EQ(distance(0, {}, -1), 10);
    EXPECT_EQ(distance(-1, {2}, 3), 10);
    EXPECT_EQ(distance(0, {}, 0, 25), 25);
    EXPECT_EQ(distance(0, {}, 3, 25), 32);
    EXPECT_EQ(distance(0, {}, 3, 65535), 255);
}

TEST(Numa, AFarPathTakesOnlyWhatTheNearOneWouldHoldUp) {
    const auto taker = [](Bytes queued_near, bool has_room) {
        const std::vector<PathView> paths{{.rate = 1_gbit, .distance = Distance{21}},
                                          {.outstanding = queued_near, .rate = 1_gbit, .has_room = has_room}};
        return choose(paths, 64_KiB, {}).value_or(Choice{2}).index;
    };
    EXPECT_EQ(taker(64_KiB, true), 1U);
    EXPECT_EQ(taker(128_KiB, true), 0U);
    EXPECT_EQ(taker(1_KiB, false), 0U);
}

}  // namespace
}  // namespace railyard::selection

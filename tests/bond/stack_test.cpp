// How the engine stacks the plugins that claim an interface.
#include "engine/drivers/stack.hpp"

#include <gtest/gtest.h>

namespace railyard::engine {
namespace {

/// Each layer adds its mark to the error's cause, from the outside in.
void mark(ry_error& error, const std::string& text) {
    const std::string marks = error.cause + text;
    marks.copy(error.cause, sizeof error.cause - 1);
}

template <char letter>
ry_lnd wrapper_of(const ry_table* table) {
    ry_lnd plugin{};
    plugin.table = table;
    plugin.claim = [](const ry_start* start, const ry_offer* offer) {
        return offer->entry != nullptr || *start->interface_name == letter ? 1 : 0;
    };
    plugin.wrap = [](const ry_host* host, const ry_start* start, const ry_offer* offer, ry_ni** ni,
                     ry_error* error) {
        mark(*error, letter + (offer->entry != nullptr ? std::to_string(offer->entry->number) : "") +
                         std::to_string(offer->inner->tunable_count) + " ");
        return offer->inner->startup(offer->inner, host, start, ni, error);
    };
    return plugin;
}

TEST(PluginStack, ClaimantsWrapEachOtherAndSeeOnlyTheirOwnEntries) {
    ry_lnd driver{};
    driver.tunable_count = 7;
    driver.startup = [](const ry_lnd*, const ry_host*, const ry_start*, ry_ni**, ry_error* error) {
        mark(*error, "driver");
        return RY_OK;
    };
    const ry_table table{};
    const ry_lnd x = wrapper_of<'x'>(nullptr), y = wrapper_of<'y'>(&table);
    const std::array<const ry_lnd*, 3> plugins{&x, &driver, &y};
    const std::array entries{conf::ResolvedEntry{&table, "x0", {{.number = 4}}}};

    const auto marks_of = [&](const char* interface) {
        ry_start start{};
        start.interface_name = interface;
        Stack stack{driver};
        stack.offer({plugins, entries}, start);
        ry_error error{};
        EXPECT_EQ(stack.top().startup(&stack.top(), nullptr, &start, nullptr, &error), RY_OK);
        return std::string{error.cause};
    };
    EXPECT_EQ(marks_of("eth0"), "driver");
    EXPECT_EQ(marks_of("y0"), "y7 driver");
    EXPECT_EQ(marks_of("x1"), "x7 driver");
    EXPECT_EQ(marks_of("x0"), "x7 y47 driver");
}

}  // namespace
}  // namespace railyard::engine

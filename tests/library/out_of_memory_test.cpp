// Makes each allocation of a call fail in turn.
#include "tests/library/c_nodes.hpp"
#include "tests/support/allocations.hpp"

namespace railyard::test {
namespace {

/// Gives the number of times that it failed before it had memory enough.
std::int64_t starve(const auto& call) {
    for (std::int64_t allowed = 0;; ++allowed) {
        std::int64_t left = allowed;
        const railyard_status status = [&] {
            const FailingAllocation failing{left, Shortage::lasting};
            return call();
        }();
        if (status == RAILYARD_OK) return allowed;
        if (left >= 0) must(status);
        EXPECT_EQ(status, RAILYARD_NO_RESOURCES) << allowed << ": " << railyard_last_error();
    }
}

TEST_F(CApi, ANodeThatRunsOutOfMemoryAsItStartsLeavesItsPortFree) {
    const railyard_node_options options = on_loopback(7003);
    railyard_node* node = nullptr;
    EXPECT_GT(starve([&] { return railyard_node_start(&options, &node); }), 0);
    railyard_node_free(node);
}

TEST_F(CApi, ACallThatRunsOutOfMemoryFailsAndLeavesNothingBehind) {
    railyard_endpoint* endpoint = nullptr;
    railyard_region* region = nullptr;
    railyard_counter* counter = nullptr;
    char* text = nullptr;
    auto options = sized<railyard_endpoint_options>();
    options.max_pending = 1;  // So a ticket that leaked would show.
    EXPECT_GT(starve([&] { return railyard_endpoint_open(client.node, &options, &endpoint); }), 0);
    EXPECT_GT(starve([&] { return railyard_node_add_peer(client.node, "7002-127.0.0.1@tcp", &put.to); }), 0);
    EXPECT_GT(starve([&] { return railyard_region_register(client.node, memory.data(), 1, &region); }), 0);
    EXPECT_GT(starve([&] { return railyard_counter_make(client.node, &counter); }), 0);
    EXPECT_GT(starve([&] { return railyard_node_status(client.node, &text); }), 0);
    EXPECT_THAT(take(text), testing::EndsWith("}"));
    EXPECT_GT(starve([&] { return railyard_endpoint_post(server.endpoint, &post, nullptr); }), 0);
    EXPECT_GT(starve([&] { return railyard_endpoint_put(endpoint, &put, nullptr); }), 0);
    EXPECT_EQ(server.next().kind, RAILYARD_PUT_RECEIVED);

    with_no_memory([&] {
        railyard_counter_free(counter);
        railyard_region_free(region);
        railyard_endpoint_close(endpoint);
        railyard_node_free(std::exchange(client.node, nullptr));
    });
}

}  // namespace
}  // namespace railyard::test

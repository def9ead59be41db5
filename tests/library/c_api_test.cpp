#include <netinet/in.h>
#include <poll.h>

#include <array>
#include <future>
#include <utility>

#include "platform/descriptor.hpp"
#include "platform/unix_address.hpp"
#include "tests/library/c_nodes.hpp"

namespace railyard::test {
namespace {

using testing::HasSubstr;

void expect_failure(railyard_status status, railyard_status expected, const char* words) {
    EXPECT_EQ(status, expected) << words;
    EXPECT_THAT(railyard_last_error(), HasSubstr(words));
}

TEST_F(CApi, APutIsGatheredFromARegionAndPlainMemoryAndBothEndsAreTold) {
    std::string head = "xxhello ";
    std::string tail = "world";
    railyard_region* region = nullptr;
    must(railyard_region_register(client.node, head.data(), head.size(), &region));
    const railyard_buffer rest{tail.data(), tail.size(), nullptr, nullptr};
    put.data = {&head[2], 7, region, &rest};
    expect_failure(railyard_endpoint_put(client.endpoint, &put, nullptr), RAILYARD_INVALID_ARGUMENT,
                   "not inside");

    put.data.length = 6;
    put.flags = RAILYARD_URGENT;
    put.offset = 3;
    put.match_bits = 0x1f;
    put.header_data = 77;
    put.user = 1;
    post.flags = RAILYARD_POST_AT_ITS_OFFSET;
    post.match_bits = 0x10;
    post.ignore_bits = 0xf;
    post.user = 2;
    railyard_ticket ticket = 0;
    must(railyard_endpoint_post(server.endpoint, &post, nullptr));
    must(railyard_endpoint_put(client.endpoint, &put, &ticket));
    railyard_region_free(region);

    const railyard_event done = client.next();
    EXPECT_EQ(std::tuple(done.kind, done.outcome, done.ticket, done.user, done.is_final),
              std::tuple(RAILYARD_PUT_DONE, RAILYARD_DONE, ticket, 1U, 1));
    const railyard_event got = server.next();
    EXPECT_EQ(
        std::tuple(got.kind, got.portal, got.match_bits, got.header_data, got.offset, got.length, got.user),
        std::tuple(RAILYARD_PUT_RECEIVED, 5, 0x1fU, 77U, 3U, 11U, 2U));
    EXPECT_EQ(server.next().kind, RAILYARD_UNLINKED);
    EXPECT_EQ(memory, "...hello world..");
    char* name = nullptr;
    must(railyard_node_peer_name(server.node, &got.peer, &name));
    EXPECT_EQ(take(name), "7001-127.0.0.1@tcp");
    EXPECT_NE(got.peer.incarnation, 0U);
}

TEST_F(CApi, ACounterTriggersAGetOnceAnAtomicIsDone) {
    std::array<std::int32_t, 2> words{7, 40};
    std::int32_t seen = 0;
    post.memory = {words.data(), sizeof words, nullptr, nullptr};
    post.flags = RAILYARD_POST_GET | RAILYARD_POST_ATOMIC | RAILYARD_POST_AT_ITS_OFFSET | RAILYARD_POST_QUIET;
    post.uses = RAILYARD_UNLIMITED;
    railyard_ticket posted = 0;
    must(railyard_endpoint_post(server.endpoint, &post, &posted));
    railyard_counter* counter = nullptr;
    must(railyard_counter_make(client.node, &counter));

    auto get = sized<railyard_get>();
    auto add = sized<railyard_atomic>();
    get.from = add.to = put.to;
    get.portal = add.portal = 5;
    get.offset = add.offset = 4;
    get.into = {&seen, sizeof seen, nullptr, nullptr};
    get.trigger = {counter, 1};
    add.op = RAILYARD_SUM;
    add.type = RAILYARD_I32;
    add.operand.i32 = -42;
    add.counter = counter;
    must(railyard_endpoint_get(client.endpoint, &get, nullptr));
    must(railyard_endpoint_atomic(client.endpoint, &add, nullptr));
    EXPECT_EQ(client.next().old_value.i32, 40);
    EXPECT_EQ(client.next().kind, RAILYARD_GET_DONE);
    EXPECT_EQ(seen, -2);

    const railyard_trigger later{counter, 3};
    must(railyard_endpoint_alarm(client.endpoint, patience_ns, &later, 0, nullptr));
    must(railyard_counter_add(counter, 2));
    EXPECT_EQ(client.next().outcome, RAILYARD_DONE);
    EXPECT_EQ(std::pair(railyard_counter_successes(counter), railyard_counter_failures(counter)),
              std::pair(3UL, 0UL));
    railyard_counter_free(counter);
    must(railyard_endpoint_cancel(server.endpoint, posted));
    railyard_event last = server.next();
    if (last.is_final == 0) last = server.next();  // The target may not yet know that the GET has arrived.
    EXPECT_EQ(std::pair(last.kind, last.error), std::pair(RAILYARD_UNLINKED, RAILYARD_CANCELLED));
}

TEST_F(CApi, AFailedOperationSaysWhetherItWasCarriedOutAndAWaitSaysWhyItEnded) {
    must(railyard_endpoint_put(client.endpoint, &put, nullptr));
    railyard_event event = client.next();
    EXPECT_EQ(std::pair(event.outcome, event.error), std::pair(RAILYARD_NOT_CARRIED_OUT, RAILYARD_NO_MATCH));
    EXPECT_STREQ(railyard_describe(event.error), "the target has no matching buffer");

    must(railyard_node_set_lazy(server.node, 5, 1));
    put.timeout_ns = 1'000'000;
    must(railyard_endpoint_put(client.endpoint, &put, nullptr));
    EXPECT_EQ(client.next().error, RAILYARD_TIMED_OUT);

    EXPECT_EQ(railyard_endpoint_wait(client.endpoint, 0, &event), RAILYARD_TIMED_OUT);
    EXPECT_EQ(railyard_endpoint_wait(client.endpoint, 1'000'000, &event), RAILYARD_TIMED_OUT);
    railyard_node_stop(client.node);
    EXPECT_EQ(railyard_endpoint_wait(client.endpoint, RAILYARD_FOREVER, &event), RAILYARD_SHUT_DOWN);
    EXPECT_EQ(railyard_endpoint_put(client.endpoint, &put, nullptr), RAILYARD_SHUT_DOWN);
}

TEST_F(CApi, AProgramThatOnlyLooksGetsItsFinalEventsAndThenLearnsThatTheNodeHasStopped) {
    auto event = sized<railyard_event>();
    must(railyard_endpoint_post(client.endpoint, &post, nullptr));
    railyard_node_stop(client.node);
    must(railyard_endpoint_wait(client.endpoint, 0, &event));
    EXPECT_EQ(std::pair(event.kind, event.error), std::pair(RAILYARD_UNLINKED, RAILYARD_SHUT_DOWN));
    EXPECT_EQ(railyard_endpoint_wait(client.endpoint, 0, &event), RAILYARD_SHUT_DOWN);
    EXPECT_EQ(railyard_endpoint_wait(client.endpoint, 1, &event), RAILYARD_SHUT_DOWN);
}

TEST_F(CApi, APingWithATimeoutOfZeroHasTheNodes) {
    EXPECT_EQ(railyard_node_ping(client.node, &put.to, 0, nullptr), RAILYARD_OK) << railyard_last_error();
}

TEST_F(CApi, ACallerDrivesANodeWhoseEventsGoToAHandler) {
    const CNode driven{on_loopback(RAILYARD_PID_AUTO, RAILYARD_NODE_DRIVEN_BY_CALLER)};
    std::vector<railyard_event_kind> kinds;
    auto options = sized<railyard_endpoint_options>();
    options.max_pending = 1;
    options.handler_context = &kinds;
    options.handler = [](const railyard_event* event, void* context) {
        static_cast<decltype(kinds)*>(context)->push_back(event->kind);
    };
    railyard_endpoint* endpoint = nullptr;
    must(railyard_endpoint_open(driven.node, &options, &endpoint));
    must(railyard_endpoint_put(endpoint, &put, nullptr));
    EXPECT_EQ(railyard_endpoint_put(endpoint, &put, nullptr), RAILYARD_QUEUE_FULL);
    while (kinds.empty()) {
        pollfd watched{railyard_node_descriptor(driven.node), POLLIN, 0};
        const std::int64_t longest = std::min(railyard_node_prepare_to_sleep(driven.node), patience_ns);
        ::poll(&watched, 1, static_cast<int>(longest / 1'000'000));
        railyard_node_progress(driven.node);
    }
    must(railyard_endpoint_post(endpoint, &post, nullptr));
    railyard_endpoint_close(endpoint);
    EXPECT_THAT(kinds, testing::ElementsAre(RAILYARD_PUT_DONE, RAILYARD_UNLINKED));
}

TEST_F(CApi, ANodeShowsItselfAndItsPeers) {
    char* text = nullptr;
    must(railyard_node_ping(client.node, &put.to, patience_ns, &text));
    EXPECT_EQ(take(text), "7002-127.0.0.1@tcp");
    must(railyard_node_status(client.node, &text));
    EXPECT_THAT(take(text), HasSubstr(R"("address":"7002-127.0.0.1@tcp")"));
    must(railyard_node_serve_control(client.node, nullptr));
    expect_failure(railyard_node_serve_control(client.node, nullptr), RAILYARD_INVALID_ARGUMENT, "already");
    must(railyard_node_serve_metrics(client.node, "9988"));
    EXPECT_EQ(railyard_node_serve_metrics(server.node, "9988"), RAILYARD_ADDRESS_IN_USE);
}

TEST_F(CApi, FreeingANodeDoesNotSitOutAnOperatorsPing) {
    const platform::Descriptor silent{::socket(AF_INET, SOCK_STREAM, 0)};
    const sockaddr_in place{AF_INET, htons(7003), {htonl(INADDR_LOOPBACK)}, {}};
    ASSERT_EQ(::bind(silent.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place), 0);
    ASSERT_EQ(::listen(silent.get(), 8), 0);

    must(railyard_node_serve_control(client.node, "@operator"));
    const platform::Descriptor caller{::socket(AF_UNIX, SOCK_STREAM, 0)};
    const platform::UnixAddress name{"@operator"};
    ASSERT_EQ(::connect(caller.get(), name.get(), name.size()), 0);
    std::string ping = R"({"do":"ping","peer":"7003-127.0.0.1@tcp","timeout_ns":60000000000})";
    ping.push_back('\n');
    ASSERT_EQ(::send(caller.get(), ping.data(), ping.size(), 0), std::ssize(ping));
    pollfd dialled{silent.get(), POLLIN, 0};
    ASSERT_EQ(::poll(&dialled, 1, 60'000), 1);

    const auto freed =
        std::async(std::launch::async, railyard_node_free, std::exchange(client.node, nullptr));
    EXPECT_TRUE(freed.wait_for(std::chrono::seconds{40}) == std::future_status::ready);
}

TEST_F(CApi, AStreamCarriesBytesAndTheReasonForAnAbort) {
    railyard_listener* listener = nullptr;
    railyard_stream* near = nullptr;
    railyard_stream* far = nullptr;
    must(railyard_listener_open(server.node, nullptr, &listener));
    EXPECT_EQ(railyard_listener_accept(listener, 0, &far), RAILYARD_TIMED_OUT);
    must(railyard_stream_connect(client.node, &put.to, nullptr, &near));
    must(railyard_listener_accept(listener, patience_ns, &far));
    railyard_listener_close(listener);
    railyard_peer peer{};
    must(railyard_stream_peer(far, &peer));
    EXPECT_EQ(peer.pid, 7001U);

    must(railyard_stream_write(near, "abc", 3));
    must(railyard_stream_finish(near));
    std::string got;
    for (std::size_t count = 1; count != 0; got.append(memory, 0, count))
        must(railyard_stream_read(far, memory.data(), 2, &count));
    EXPECT_EQ(got, "abc");

    must(railyard_stream_abort(far, "the disk is full"));
    std::size_t count = 0;
    expect_failure(railyard_stream_read(near, memory.data(), 1, &count), RAILYARD_ABANDONED,
                   "the disk is full");
    railyard_stream_close(near);
    EXPECT_EQ(railyard_stream_close(far), RAILYARD_CANCELLED);
}

TEST_F(CApi, StructsOfOlderAndNewerProgramsWork) {
    put.user = 9;
    put.size = offsetof(railyard_put, user);
    must(railyard_endpoint_put(client.endpoint, &put, nullptr));
    railyard_event shorter{};
    shorter.size = offsetof(railyard_event, peer);
    shorter.peer.pid = 1;
    must(railyard_endpoint_wait(client.endpoint, patience_ns, &shorter));
    EXPECT_EQ(std::tuple(shorter.error, shorter.user, shorter.peer.pid),
              std::tuple(RAILYARD_NO_MATCH, 0U, 1U));

    struct {
        railyard_put known;
        std::uint64_t newer;
    } longer{put, 1};
    longer.known.size = sizeof longer;
    expect_failure(railyard_endpoint_put(client.endpoint, &longer.known, nullptr), RAILYARD_NOT_SUPPORTED,
                   "newer");
    longer.newer = 0;
    must(railyard_endpoint_put(client.endpoint, &longer.known, nullptr));
    EXPECT_EQ(client.next().user, 9U);
}

TEST_F(CApi, BadArgumentsAreRefusedByName) {
    const auto expect_refusal = [&](const auto& change, railyard_status expected, const char* words) {
        railyard_put bad = put;
        change(bad);
        expect_failure(railyard_endpoint_put(client.endpoint, &bad, nullptr), expected, words);
    };
    expect_refusal([](auto& bad) { bad.size = 0; }, RAILYARD_INVALID_ARGUMENT, "set `size`");
    expect_refusal([](auto& bad) { bad.portal = 257; }, RAILYARD_INVALID_ARGUMENT, "`portal` is 257");
    expect_refusal([](auto& bad) { bad.flags = 0x80; }, RAILYARD_NOT_SUPPORTED, "flags 0x80");
    expect_refusal([](auto& bad) { bad.data.length = 1; }, RAILYARD_INVALID_ARGUMENT, "`start` is NULL");
    expect_refusal([](auto& bad) { bad.to.nid[0] = 200; }, RAILYARD_INVALID_ARGUMENT, "no NID");
    expect_failure(railyard_endpoint_put(nullptr, &put, nullptr), RAILYARD_INVALID_ARGUMENT, "`endpoint`");

    railyard_node* node = nullptr;
    railyard_node_options options = on_loopback(7002);
    expect_failure(railyard_node_start(&options, &node), RAILYARD_ADDRESS_IN_USE, "7002");
    options.config_text = "[node]\npdi = 1";
    expect_failure(railyard_node_start(&options, &node), RAILYARD_INVALID_ARGUMENT, "exactly one");
    options.networks = nullptr;
    expect_failure(railyard_node_start(&options, &node), RAILYARD_BAD_CONFIG, "config:2");
    EXPECT_EQ(node, nullptr);
    EXPECT_EQ(std::async(std::launch::async, [] { return std::string{railyard_last_error()}; }).get(), "");
}

}  // namespace
}  // namespace railyard::test

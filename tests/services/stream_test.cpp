#include "railyard/stream.hpp"

#include <poll.h>

#include <future>
#include <random>
#include <thread>

#include "services/stream/message.hpp"
#include "tests/services/two_nodes.hpp"

namespace railyard {
namespace {

using test::fails;

std::string pattern(Bytes size, unsigned seed = 1) {
    std::string period(65521, '\0');  // A prime, so that no misplaced chunk lines up.
    std::minstd_rand random{seed};
    for (char& byte : period) byte = static_cast<char>(random());
    std::string text;
    while (text.size() < size.count()) text += period;
    text.resize(size.count());
    return text;
}

Result<void> write(Stream& stream, std::string_view text) {
    return stream.write(std::as_bytes(std::span{text}));
}

Result<std::string> read_to_end(Stream& stream) {
    std::string text;
    for (std::string piece(50'000, '\0');;) {
        const auto count = stream.read(std::as_writable_bytes(std::span{piece}));
        if (!count) return count.error();
        if (*count == 0) return text;
        text.append(piece, 0, *count);
    }
}

auto in_background(auto job) { return std::async(std::launch::async, std::move(job)); }

/// In pieces of every size from one byte up, then half-closes.
std::future<void> write_in_background(Stream& stream, std::string_view text) {
    return in_background([&stream, text] {
        for (std::size_t at = 0, size = 1; at < text.size(); at += size, size = size * 3 % 200'003) {
            write(stream, text.substr(at, size)).value();
        }
        stream.finish();
    });
}

bool becomes_readable(int descriptor, int milliseconds = 30'000) {
    pollfd interest{descriptor, POLLIN, 0};
    return poll(&interest, 1, milliseconds) == 1;
}

void await(const auto& condition) {
    while (!condition()) std::this_thread::yield();
}

struct Streams : test::TwoNodes {
    struct Ends {
        Stream near;
        Stream far;
    };

    Ends open(const StreamOptions& near = {}, const StreamOptions& far = {}) {
        StreamListener listener = StreamListener::listen(server, far).value();
        return {Stream::connect(client, server_id, near).value(), listener.accept().value()};
    }
};

TEST_F(Streams, CarryBothDirectionsAtOnceAroundRingsOfDifferentSizes) {
    auto [near, far] = open({.window = 64_KiB}, {.window = 1_MiB});
    const std::string there = pattern(9_MiB + 7_B, 1);
    const std::string back = pattern(5_MiB, 2);
    auto near_writer = write_in_background(near, there);
    auto far_writer = write_in_background(far, back);
    auto far_reader = in_background([&] { return read_to_end(far).value(); });

    EXPECT_TRUE(read_to_end(near).value() == back);
    EXPECT_TRUE(far_reader.get() == there);
    near_writer.get();
    far_writer.get();
    EXPECT_TRUE(near.close());
    EXPECT_TRUE(far.close());
    EXPECT_EQ(near.progress().delivered.count(), there.size());
    EXPECT_EQ(far.progress().read.count(), there.size());
    EXPECT_EQ(near.peer().incarnation, server.incarnation());
}

TEST_F(Streams, SeveralOnOneNodeStayApartAndNoneWaitsForAnother) {
    std::vector<Ends> streams;
    std::vector<std::string> texts;
    for (unsigned n = 1; n <= 4; ++n) {
        streams.push_back(open({.window = 128_KiB}, {.window = 128_KiB}));
        texts.push_back(pattern(2_MiB, n));
    }
    std::vector<std::future<void>> writers(4);
    for (std::size_t n = 0; n < 4; ++n) writers[n] = write_in_background(streams[n].near, texts[n]);
    for (std::size_t n = 4; n-- > 0;) EXPECT_TRUE(read_to_end(streams[n].far).value() == texts[n]);
}

TEST_F(Streams, ANodeCanStreamToItself) {
    StreamListener listener = StreamListener::listen(server).value();
    Stream near = Stream::connect(server, server.add_peer(server.address()).value()).value();
    Stream far = listener.accept().value();
    write(near, "hello").value();
    near.close().value();
    EXPECT_EQ(read_to_end(far).value(), "hello");
}

TEST_F(Streams, ASmallWriteArrivesWithNoMoreBehindIt) {
    auto [near, far] = open();
    near.reserve().value()[0] = std::byte{42};
    near.commit(1);
    const auto seen = far.peek().value();
    ASSERT_EQ(seen.size(), 1U);
    EXPECT_EQ(seen[0], std::byte{42});
    EXPECT_THROW(far.consume(2), std::out_of_range);
    EXPECT_THROW(near.commit(1U << 20U), std::out_of_range);
}

TEST_F(Streams, AReaderThatDoesNotReadIsNoOutage) {
    const StreamOptions options{.timeout = 1s, .window = 64_KiB};
    auto [near, far] = open(options, options);
    const std::string text = pattern(1_MiB);
    auto writer = write_in_background(near, text);

    EXPECT_FALSE(becomes_readable(near.failure_descriptor(), 2000));
    EXPECT_EQ(near.progress().delivered, 64_KiB);
    EXPECT_TRUE(read_to_end(far).value() == text);
    writer.get();
}

TEST_F(Streams, AnOutageLongerThanTheTimeoutFailsBothIdleEnds) {
    auto [near, far] = open({.timeout = 300ms}, {.timeout = 300ms});
    test::shell("nft 'add table ip t; add chain ip t c { type filter hook input priority 0; policy drop; }'");
    EXPECT_TRUE(fails(near.peek(), Errc::timed_out, "has not answered on any rail for 0.3 s"));
    EXPECT_TRUE(fails(far.peek(), Errc::timed_out));
}

TEST_F(Streams, AnAbortEndsEveryWaitAndItsReasonOutlivesTheNode) {
    auto [near, far] = open({.window = 64_KiB}, {.window = 64_KiB});
    auto writer = in_background([&] { return write(near, pattern(1_MiB)); });
    auto reader = in_background([&] { return read_to_end(near); });
    far.peek().value();

    far.abort("the disk is full\x1b");
    EXPECT_TRUE(fails(far.close(), Errc::cancelled));
    server.stop();

    EXPECT_TRUE(fails(writer.get(), Errc::abandoned, "aborted the stream: the disk is full?"));
    EXPECT_TRUE(fails(reader.get(), Errc::abandoned, "the disk is full"));
    EXPECT_TRUE(becomes_readable(near.failure_descriptor()));
}

TEST_F(Streams, AWriterThatAbortsInMidFlowGivesItsReasonCutBetweenCharacters) {
    auto [near, far] = open();
    write(near, pattern(24_MiB)).value();
    near.abort(std::string(1023, 'x') + "é");
    const auto result = read_to_end(far);
    ASSERT_TRUE(fails(result, Errc::abandoned));
    EXPECT_TRUE(result.error().cause.ends_with(": " + std::string(1023, 'x')));
}

TEST_F(Streams, OneThatIsDroppedDoesNotLookWhole) {
    auto [near, far] = open();
    write(near, "half").value();
    {
        const Stream dropped = std::move(near);
    }
    EXPECT_TRUE(fails(read_to_end(far), Errc::abandoned, "without being closed"));
}

TEST_F(Streams, OneThatWasClosedStaysWholeAfterItsNodeHasStopped) {
    auto [near, far] = open();
    const std::string text = pattern(3_MiB);
    Endpoint news = server.open();
    write(near, text).value();
    near.close().value();
    client.stop();
    ASSERT_EQ(news.wait().value_or(Event{}).kind, EventKind::peer_ended);

    EXPECT_TRUE(read_to_end(far).value() == text);
    EXPECT_FALSE(far.failure());
    EXPECT_TRUE(fails(write(far, "late"), Errc::abandoned, "closed the stream"));
    EXPECT_TRUE(far.close());
}

TEST_F(Streams, ClosingWithBytesUnreadFailsTheirWriter) {
    auto [near, far] = open();
    write(near, "unwanted").value();
    far.peek().value();
    EXPECT_TRUE(far.close());
    EXPECT_TRUE(fails(near.close(), Errc::abandoned, "without reading all of it"));
}

TEST_F(Streams, TwoEndsThatCloseWithFullRingsDoNotWaitForEachOther) {
    auto [near, far] = open({.window = 64_KiB}, {.window = 64_KiB});
    write(near, pattern(128_KiB)).value();
    write(far, pattern(128_KiB)).value();
    auto closing = in_background([&] { static_cast<void>(far.close()); });
    static_cast<void>(near.close());
    EXPECT_EQ(closing.wait_for(30s), std::future_status::ready);
}

TEST_F(Streams, APeersEndFailsTheStreamAndItsSuccessorTakesNewOnes) {
    auto [near, far] = open();
    write(near, "first").value();
    await([&] { return near.progress().delivered == 5_B; });  // Or the stopping node may turn it away first.
    server.stop();
    EXPECT_TRUE(fails(far.peek(), Errc::shut_down));
    EXPECT_TRUE(fails(near.peek(), Errc::peer_gone, "7002-127.0.0.1@tcp"));

    server = test::start_node(server_pid);
    auto [again, successor] = open();
    write(again, "second").value();
    again.finish();
    EXPECT_EQ(read_to_end(successor).value(), "second");
}

TEST_F(Streams, ConnectWaitsForAListenerOfItsService) {
    const StreamListener other = StreamListener::listen(server, {.service = 1}).value();
    EXPECT_TRUE(fails(Stream::connect(client, server_id, {.service = 2, .patience = 0s}), Errc::no_match,
                      "takes no streams for service 2"));

    const auto asked = [this] { return server.status().counters.messages_received; };
    const auto before = asked();
    auto connecting =
        in_background([this] { return Stream::connect(client, server_id, {.service = 2, .patience = 60s}); });
    await([&] { return asked() > before + 5; });  // It has been turned away, and has tried again.
    StreamListener listener = StreamListener::listen(server, {.service = 2}).value();
    EXPECT_TRUE(becomes_readable(listener.descriptor()));
    EXPECT_TRUE(connecting.get());
}

TEST_F(Streams, ConnectGivesUpOnAPeerThatIsNotThere) {
    server_id.pid = Pid{7009};
    EXPECT_TRUE(fails(Stream::connect(client, server_id, {.patience = 0s}), Errc::peer_refused,
                      "start the receiver"));
}

TEST_F(Streams, AListenerRefusesBeyondItsBacklogAndAbortsWhatItLeaves) {
    auto listener = std::make_unique<StreamListener>(StreamListener::listen(server, {.backlog = 1}).value());
    EXPECT_TRUE(fails(listener->accept(0s), Errc::timed_out));
    const Stream first = Stream::connect(client, server_id).value();
    EXPECT_TRUE(fails(Stream::connect(client, server_id), Errc::peer_refused, "backlog is full"));

    const Stream accepted = listener->accept().value();
    EXPECT_FALSE(becomes_readable(listener->descriptor(), 0));
    Stream second = Stream::connect(client, server_id).value();
    listener.reset();
    EXPECT_TRUE(fails(second.peek(), Errc::abandoned, "listener closed"));
    EXPECT_FALSE(first.failure());
}

TEST_F(Streams, StoppingTheNodeEndsAccept) {
    StreamListener listener = StreamListener::listen(server).value();
    auto accepting = in_background([&] { return listener.accept(); });
    server.stop();
    EXPECT_TRUE(fails(accepting.get(), Errc::shut_down));
}

TEST_F(Streams, BadOptionsAreRefused) {
    EXPECT_TRUE(fails(Stream::connect(client, server_id, {.window = 100_KiB}), Errc::invalid_argument,
                      "power of two"));
    EXPECT_TRUE(fails(Stream::connect(client, server_id, {.timeout = 0s}), Errc::invalid_argument));
    EXPECT_TRUE(fails(StreamListener::listen(server, {.backlog = 0}), Errc::invalid_argument));
    Node driven = test::start_node(Pid{7003}, DrivenBy::caller);
    EXPECT_TRUE(fails(StreamListener::listen(driven), Errc::not_supported, "DrivenBy::own_thread"));
}

TEST_F(Streams, DataThatIsNotWhereItsPositionSaysIsAProtocolError) {
    using namespace stream;
    StreamListener listener = StreamListener::listen(server).value();
    Endpoint raw = client.open();
    const StreamId id{5};
    raw.post({.portal = portal,
              .match_bits = match_bits(Side::connector, Kind::accept, id),
              .ignore_bits = ring_kind_bits,
              .uses = Post::unlimited})
        .value();
    raw.put({.to = server_id, .portal = portal, .header_data = Greeting{id, 64_KiB}.encode()}).value();
    Stream far = listener.accept().value();

    raw.put({.to = server_id,
             .portal = portal,
             .match_bits = match_bits(Side::acceptor, Kind::data, id),
             .data = std::string_view{"lie"},
             .offset = 1_B})
        .value();
    EXPECT_TRUE(fails(far.peek(), Errc::protocol, "out of place"));
}

}  // namespace
}  // namespace railyard

// A node against a peer that the test plays, message by message.
#include "plugins/ptl4/codec.hpp"
#include "tests/ptl4/port.hpp"
#include "tests/ptl4/reports.hpp"
#include "wire/nid.hpp"

namespace railyard::test {
namespace {

using ptl4::Message;
using ptl4::Reason;
using ptl4::Type;

class Puppet {
public:
    explicit Puppet(const Host& host)
        : node_{wire::to_abi(Pair::name_of(host).nid, Pair::name_of(host).pid)} {
        port_.open(ptl4::message_portal, PTL_PT_FLOWCTRL);
    }

    /// Until then, its flow control refuses all messages.
    void listen() {
        port_.append(ptl4::message_portal,
                     Port::entry(inbox_.data(), inbox_.size(), PTL_ME_OP_PUT | PTL_ME_MANAGE_LOCAL));
        must(PtlPTEnable(port_.ni, ptl4::message_portal));
    }

    void greet() {
        listen();
        ask();
        node_session = await(Type::hello).source_session;
    }
    void ask() { send(make(Type::hello)); }

    [[nodiscard]] Message make(Type type) const {
        const ry_process self{node_.nid, port_.id.phys.pid};
        Message message{.type = type,
                        .source = self,
                        .destination = node_,
                        .source_session = session,
                        .destination_session = type == Type::hello ? 0 : node_session,
                        .depth = 2,
                        .lnet = {node_, self, RY_PUT, 0, {}}};
        wire::no_ack.write_to(message.lnet);
        wire::field::PutPortal::set(message.lnet, static_cast<std::uint32_t>(portal));
        return message;
    }

    /// A PUT whose bytes are nowhere.
    [[nodiscard]] Message make_bulk(std::uint64_t cookie) const {
        Message message = make(Type::put);
        message.takes_credit = true;
        message.bulk_length = message.lnet.payload_length = 10'000;
        message.cookie = cookie;
        return message;
    }

    void send(const Message& message, bool is_damaged = false) {
        Octets& bytes = sent_.emplace_back(ptl4::largest_message);
        bytes.resize(encode(message, {}, true, bytes.data()));
        if (is_damaged) ++bytes.back();
        must(PtlPut(port_.bind(bytes.data(), bytes.size()), 0, bytes.size(), PTL_NO_ACK_REQ,
                    {{port_.id.phys.nid, node_.pid}}, ptl4::message_portal, 0, 0, nullptr, 0));
    }

    /// Skips those of other types.
    Message await(Type type) {
        while (true) {
            const ptl_event_t event = port_.next();
            if (event.type != PTL_EVENT_PUT) continue;
            const auto message =
                std::get<Message>(ptl4::decode({static_cast<std::uint8_t*>(event.start), event.mlength}));
            if (message.type == type) return message;
        }
    }

    /// Gets no bytes from what the node has exposed, so many times.
    void reach(std::uint64_t cookie, int gets, ptl_size_t offset = 0) {
        const ptl_handle_md_t md = port_.bind(&inbox_.back(), 1);
        const ptl_process_t node{{port_.id.phys.nid, node_.pid}};
        for (int count = 0; count < gets; ++count)
            must(PtlGet(md, 0, 0, node, ptl4::bulk_portal, cookie, offset, nullptr));
        while (gets > 0) gets -= port_.next().type == PTL_EVENT_REPLY ? 1 : 0;
    }

    std::uint64_t session = 101;
    std::uint64_t node_session = 0;

private:
    ry_process node_;
    Octets inbox_ = Octets(mib);
    std::vector<Octets> sent_;
    Port port_;
};

TEST_P(EitherBulk, WhatFlowControlRefusedIsSentAgain) {
    const Host host{'a', net()};
    Puppet puppet{host};
    puppet.ask();
    await_display(host, "type=hello state=flow_stopped");
    puppet.listen();
    EXPECT_TRUE(puppet.await(Type::hello).is_answer);
    EXPECT_GT(shown(host, "flow_resends="), 0);
}

TEST_P(EitherBulk, AFloodThatClosesThePortalLosesNothing) {
    const Pair pair{net("credits = 128, peer_credits = 128, receive_buffers = 1")};
    Flow flow{pair.a, pair.b, 4000, 128};
    flow.until([&] { return shown(pair.b, "flow_stops=") >= 3; });
    flow.finish();
    EXPECT_GT(shown(pair.a, "flow_resends="), 0);
}

TEST_P(EitherBulk, AnUnwantedPutGetsANakAndItsCreditComesBack) {
    const Host host{'a', net()};
    Puppet puppet{host};
    puppet.greet();
    puppet.send(puppet.make_bulk(42));
    const Message nak = puppet.await(Type::nak);
    EXPECT_EQ(std::tuple(nak.reason, nak.cookie, nak.grant), std::tuple(Reason::unwanted, 42, 0));
    EXPECT_EQ(puppet.await(Type::noop).grant, 1U);
}

TEST_P(EitherBulk, AMessageOfAnotherSessionOrForAnotherNetIsRefused) {
    const Host host{'a', net()};
    Puppet puppet{host};
    puppet.greet();
    const Message old = puppet.make(Type::immediate);
    ++puppet.session;
    puppet.ask();
    EXPECT_NE(puppet.await(Type::hello).source_session, puppet.node_session);
    puppet.send(old);
    const Message nak = puppet.await(Type::nak);
    EXPECT_EQ(std::pair(nak.reason, nak.destination_session), std::pair(Reason::stale, old.source_session));

    Message astray = puppet.make(Type::hello);
    astray.destination.nid.net_number[1] = 1;
    puppet.send(astray);
    EXPECT_EQ(puppet.await(Type::nak).reason, Reason::wrong_address);
    EXPECT_EQ(host.node->status().counters.messages_received, 0U);
    EXPECT_EQ(shown(host, "state=ready peer_credits="), 2);
}

TEST_P(EitherBulk, ADamagedMessageOrAnOverdraftEndsTheSession) {
    const Host host{'a', net()};
    host.node->set_lazy(portal).value();
    Puppet puppet{host};
    puppet.greet();
    puppet.send(puppet.make(Type::immediate), true);
    EXPECT_EQ(puppet.await(Type::nak).reason, Reason::stale);
    EXPECT_EQ(shown(host, "bad_checksums="), 1);
    EXPECT_EQ(host.node->status().counters.messages_received, 0U);

    puppet.greet();
    for (const std::uint64_t cookie : {1U, 2U}) puppet.send(puppet.make_bulk(cookie));
    await_display(host, "may_send=2 owed=0 held_by_peer=0");
    await_display(host, "type=put state=awaiting_buffer size_bytes=10000");
    puppet.send(puppet.make_bulk(3));
    EXPECT_EQ(puppet.await(Type::nak).reason, Reason::stale);
}

/// A node that has exposed a REPLY to the puppet, and is not being driven.
struct Ptl4Exposure : testing::Test {
    Ptl4Exposure() {
        const std::jthread driver = drive();
        endpoint.post({.portal = portal, .memory = memory, .access = Access::get}).value();
        puppet.greet();
        Message get = puppet.make(Type::immediate);
        get.lnet = {get.destination, get.source, RY_GET, 0, {}};
        wire::field::GetPortal::set(get.lnet, static_cast<std::uint32_t>(portal));
        wire::field::GetLength::set(get.lnet, static_cast<std::uint32_t>(memory.size()));
        puppet.send(get);
        cookie = puppet.await(Type::put).cookie;
    }
    [[nodiscard]] std::jthread drive() const {
        return std::jthread{[this](const std::stop_token& stop) {
            for (; !stop.stop_requested(); std::this_thread::sleep_for(100us)) host.node->progress();
        }};
    }

    bool is_private = (enter_private_network(), true);
    Octets memory = Octets(10'000);
    Host host{'a', ptlf("bulk = 'staged'", "pid = 7001\nextensions = false"), DrivenBy::caller};
    Endpoint endpoint = host.node->open();
    Puppet puppet{host};
    std::uint64_t cookie = 0;
};

TEST_F(Ptl4Exposure, ThatIsReachedAtAnOffsetFails) {
    puppet.reach(cookie, 1, 5);
    std::optional<Event> event;
    while (!(event = endpoint.poll())) host.node->progress();
    EXPECT_FALSE(event && event->ok());
}

TEST_F(Ptl4Exposure, ThatOverflowsTheEventQueueMakesTheAdapterOpenAnew) {
    for (int batch = 0; batch < 30; ++batch) puppet.reach(cookie, 500);
    while (!host.has_logged("opening the adapter anew")) host.node->progress();
    while (display_of(host).empty()) host.node->progress();
    Puppet another{host};
    const std::jthread driver = drive();
    another.greet();
    EXPECT_NE(another.node_session, 0U);
}

TEST_P(EitherBulk, ANodeThatOnlyDialsRefusesAHello) {
    const Host host{'a', net("", "pid = 7001\ndial_only = true")};
    Puppet puppet{host};
    puppet.listen();
    puppet.ask();
    EXPECT_EQ(puppet.await(Type::nak).reason, Reason::dial_only);
}

}  // namespace
}  // namespace railyard::test

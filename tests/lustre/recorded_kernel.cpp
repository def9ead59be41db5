#include "tests/lustre/recorded_kernel.hpp"

#include <algorithm>

#include "services/lst/message.hpp"
#include "wire/ping_buffer.hpp"

namespace railyard::test {
namespace {

using wire::field::MatchBits;

bool is_request(const ry_header& header) { return header.type == RY_PUT || header.type == RY_GET; }

std::uint32_t portal_in(const ry_header& header) {
    return header.type == RY_PUT ? wire::field::PutPortal::get(header) : wire::field::GetPortal::get(header);
}

void expect_no_extension(const LnetMessage& message) {
    const ry_header& header = message.header;
    const std::array<std::size_t, 4> spare_from{28, 40, 36, 16};  // Of an ACK, a PUT, a GET and a REPLY.
    EXPECT_TRUE(std::ranges::all_of(std::span{header.command}.subspan(spare_from.at(header.type)),
                                    [](std::uint8_t byte) { return byte == 0; }));
    EXPECT_TRUE(!is_request(header) || portal_in(header) < wire::portal_count);
    if (const auto buffer = wire::PingBuffer::decode(message.payload)) {
        EXPECT_FALSE(buffer->trailer);
    }
}

/// Blanks what each node makes up for itself.
Octets comparable(LnetMessage message) {
    Octets& bytes = message.payload;
    const auto blank = [&](std::size_t from, std::size_t to) {
        std::ranges::fill(std::span{bytes}.subspan(from, to - from), 0);
    };
    if (wire::PingBuffer::decode(bytes)) blank(24, 28);  // The sequence number.
    if (bytes.size() == lst::Message::size.count()) {
        lst::Message rpc;
        std::ranges::copy(bytes, rpc.bytes.begin());
        if (rpc.is_request_for(lst::Service::brw)) blank(24, 40);
        if (rpc.is_request_for(lst::Service::ping)) blank(24, 32), blank(40, 56);
        if (rpc.is_reply_from(lst::Service::query_stat)) blank(44, 48), blank(100, 160);
    }
    if (wire::Handle::of(message.header) != wire::no_ack) wire::Handle{}.write_to(message.header);
    return Octets{std::begin(message.header.command), std::end(message.header.command)} + bytes;
}

}  // namespace

RecordedKernel::RecordedKernel() {
    shell(
        "for n in 1 2 3; do ip address del 198.18.0.$n/32 dev lo; done;"
        "for n in 1 2 3; do ip address add 198.18.0.$n/24 dev lo label lo:$n;"
        "ip address add 198.18.1.$n/24 dev lo label lo:1$n; done");
}

Node RecordedKernel::start_node(const std::string& networks, Pid pid) {
    Config config = Config::from_networks(networks).value();
    config.pid = pid;
    return Node::start(config).value();
}

void RecordedKernel::play(const std::string& capture, std::uint8_t node) {
    node_ = node;
    script_ = read_messages(capture);
    const auto said = std::ranges::find_if(script_, [&](const LnetMessage& message) {
        return is_mine(message.header.src) && wire::PingBuffer::decode(message.payload);
    });
    if (said == script_.end()) throw std::runtime_error{"that node shows no ping buffer"};
    ping_buffer = said->payload;
    const auto buffer = wire::PingBuffer::decode(ping_buffer).value_or(wire::PingBuffer{});
    for (const auto& entry : buffer.entries) {
        const std::string alias = "lo:" + std::to_string(entry.nid.address()[2] * 10 + node);
        rails_.push_back({&start({.interface = alias, .net_number = entry.nid.net().number})});
        rails_.back().host->link_flags = 0;
    }
}

void RecordedKernel::send(const LnetMessage& message) {
    const ry_header& header = message.header;
    if (is_request(header)) asked_.push_back(wire::Handle::of(header));
    for (const Rail& rail : rails_) {
        if (!wire::ProcessEqual{}(rail.host->self(), header.src)) continue;
        Parcel& parcel = rail.host->prepare(header.dest, message.payload);
        parcel.header = header;
        parcel.header.payload_length = static_cast<std::uint32_t>(message.payload.size());
        rail.host->send(header.dest, std::vector<ry_msg*>{&parcel});
    }
}

void RecordedKernel::take(const LnetMessage& message) {
    const ry_header& header = message.header;
    expect_no_extension(message);
    if (!is_request(header)) {
        EXPECT_NE(std::ranges::find(asked_, wire::Handle::of(header)), asked_.end()) << "nobody asked for it";
    }
    if (!is_request(header) || portal_in(header) != wire::ping_portal) return inbox_.push_back(message);

    LnetMessage answer{
        .header = {
            .dest = header.src, .src = header.dest, .type = RY_ACK, .payload_length = 0, .command = {}}};
    wire::Handle::of(header).write_to(answer.header);
    if (header.type == RY_GET) {
        answer.header.type = RY_REPLY;
        answer.payload = ping_buffer;
    } else {
        MatchBits::set(answer.header, wire::ping_match_bits);
        wire::field::AckLength::set(answer.header, header.payload_length);
    }
    (header.type == RY_GET ? pings : pushes).push_back(message);
    send(answer);
}

void RecordedKernel::take_arrivals() {
    for (Rail& rail : rails_) {
        for (; rail.taken < rail.host->arrivals.size(); ++rail.taken) {
            const Arrival& arrival = rail.host->arrivals[rail.taken];
            if (!arrival.sink->outcome) break;
            take({.header = arrival.arrival.header, .payload = arrival.sink->content()});
        }
    }
}

void RecordedKernel::serve_until(const std::function<bool()>& is_done) {
    run_until([&] {
        take_arrivals();
        return is_done();
    });
}

LnetMessage RecordedKernel::await(const std::function<bool(const LnetMessage&)>& fits) {
    serve_until([&] { return std::ranges::any_of(inbox_, fits); });
    const auto found = std::ranges::find_if(inbox_, fits);
    LnetMessage message = std::move(*found);
    inbox_.erase(found);
    return message;
}

void RecordedKernel::send_as_captured(LnetMessage message) {
    ry_header& header = message.header;
    if (!is_request(header)) {
        const auto handle = handles_.find(wire::Handle::of(header).object_cookie);
        if (handle == handles_.end()) return;  // It answers a ping or a push.
        handle->second.write_to(header);
    } else if (const auto id = ids_.find(MatchBits::get(header)); id != ids_.end()) {
        MatchBits::set(header, id->second);
    }
    send(message);
}

void RecordedKernel::expect_as_captured(const LnetMessage& captured) {
    const ry_header& header = captured.header;
    if (is_request(header) && portal_in(header) == wire::ping_portal) return;
    const LnetMessage seen = await([&](const LnetMessage& message) {
        const ry_header& other = message.header;
        if (other.type != header.type) return false;
        return is_request(header)
                   ? portal_in(other) == portal_in(header) && MatchBits::get(other) == MatchBits::get(header)
                   : wire::Handle::of(other) == wire::Handle::of(header);
    });
    EXPECT_EQ(wire::from_abi(seen.header.src), wire::from_abi(header.src));
    EXPECT_EQ(wire::from_abi(seen.header.dest), wire::from_abi(header.dest));
    EXPECT_EQ(comparable(seen), comparable(captured));

    if (header.type == RY_GET)
        handles_[wire::Handle::of(header).object_cookie] = wire::Handle::of(seen.header);
    if (header.type != RY_PUT || Portal{static_cast<std::uint8_t>(portal_in(header))} != lst::test_portal)
        return;
    for (const std::size_t at : {24U, 32U}) {
        ids_[wire::load<std::uint64_t>(&captured.payload.at(at))] =
            wire::load<std::uint64_t>(&seen.payload.at(at));
    }
}

void RecordedKernel::replay(int first_frame, int last_frame) {
    for (const LnetMessage& message : script_) {
        if (message.frame < first_frame || message.frame > last_frame) continue;
        SCOPED_TRACE(testing::Message{} << "frame " << message.frame);
        is_mine(message.header.src) ? send_as_captured(message) : expect_as_captured(message);
    }
}

}  // namespace railyard::test

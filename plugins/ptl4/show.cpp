// The displays: event queues, peers, counts, and the state of all that is under way.
#include <fmt/core.h>

#include "plugins/kit/report.hpp"
#include "plugins/ptl4/rail.hpp"
#include "wire/nid.hpp"

namespace railyard::ptl4 {
namespace {

using kit::fact;

constexpr std::array<const char*, type_count> type_names{"hello", "immediate", "put", "get", "nak", "noop"};

const char* name_of(Type type) { return type_names.at(static_cast<std::size_t>(type)); }

const char* name_of(Peer::State state) {
    return std::array{"idle", "greeting", "ready"}.at(static_cast<std::size_t>(state));
}

const char* name_of(const Transfer& transfer) {
    if (transfer.work == nullptr) return "set_aside";
    constexpr std::array names{"exposing", "exposed", "announced", "moving", "releasing", "in_use"};
    return names.at(static_cast<std::size_t>(transfer.stage));
}

std::string text_of(PortalsId id) { return fmt::format("{}:{}", id.nid, id.pid); }

void show_tally(const ry_report& report, const Tally& tally) {
    const auto add = [&](const char* type, const Tally::BothWays& count) {
        kit::add_row(report, "messages",
                     {fact("type", type), fact("sent", count.sent), fact("received", count.received)});
    };
    for (std::size_t type = 0; type < type_count; ++type) add(type_names.at(type), tally.messages.at(type));
    add("bulk", tally.bulk);
    kit::add_row(report, "faults",
                 {fact("bad_checksums", tally.bad_checksums), fact("malformed", tally.malformed),
                  fact("stale", tally.stale), fact("flow_stops", tally.flow_stops),
                  fact("flow_resends", tally.flow_resends), fact("set_aside", tally.set_aside)});
}

}  // namespace

void Rail::show(const ry_report& report) const {
    kit::add_row(
        report, "adapter",
        {fact("id", text_of(id_of(context_.self))),
         fact("bulk", context_.settings.is_staged ? "staged" : "direct"),
         fact("credits", context_.settings.credits), fact("sends_in_flight", commons_.sends_in_flight)});
    std::uint64_t expected = context_.settings.receive_buffers;  // Each ends with an event.
    for (const auto& [number, peer] : peers_) expected += peer.expected_messages();
    const std::uint64_t operations = commons_.outgoing.size() + commons_.transfers.size();
    for (const auto& [name, reserved] :
         {std::pair{"arrivals", expected}, {"completions", operations * Library::events_of_an_operation}}) {
        kit::add_row(
            report, "event_queue",
            {fact("name", name), fact("reserved", reserved), fact("total", Library::queue_capacity)});
    }
    show_tally(report, context_.tally);
    for (const auto& [number, peer] : peers_) peer.show(report);
}

std::uint64_t Peer::expected_messages() const {
    return state_ == State::ready ? credits_.held_by_peer() + reserve : 0;
}

void Peer::show(const ry_report& report) const {
    const std::string id = text_of(id_);
    const Duration alive = state_ == State::ready ? context_.now - since_ : Duration{};
    kit::add_row(report, "peer",
                 {fact("id", id), fact("address", wire::from_abi(process_).to_string()),
                  fact("state", name_of(state_)), fact("peer_credits", credits_.depth()),
                  fact("may_send", credits_.available()), fact("owed", credits_.owed()),
                  fact("held_by_peer", credits_.held_by_peer()), fact("alive_ms", alive / 1ms)});

    const auto add = [&](const char* way, const char* type, const char* state, std::uint32_t size) {
        kit::add_row(report, way,
                     {fact("peer", id), fact("type", type), fact("state", state), fact("size_bytes", size)});
    };
    for (const platform::List<Work>* queue : {&urgent_, &queued_}) {
        for (const Work& work : *queue) add("transmit", name_of(work.type), "queued", work.msg.buffer.length);
    }
    for (const Outgoing& outgoing : outgoing_) {
        const char* state = outgoing.ending.is_sent ? "awaiting_ack" : "sending";
        add("transmit", name_of(outgoing.type), platform::is_listed(outgoing) ? "flow_stopped" : state,
            outgoing.size);
    }
    for (const Transfer& transfer : transfers_) {
        add(transfer.is_source() ? "transmit" : "receive", "bulk", name_of(transfer), transfer.length);
    }
    for (const Arrival& arrival : arrivals_) {
        add("receive", name_of(arrival.type), platform::is_listed(arrival) ? "answered" : "awaiting_buffer",
            arrival.length);
    }
}

}  // namespace railyard::ptl4

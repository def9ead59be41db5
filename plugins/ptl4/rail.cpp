#include "plugins/ptl4/rail.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

#include "wire/nid.hpp"

namespace railyard::ptl4 {
namespace {

constexpr std::size_t most_peers = 65536;
/// When the table is full. It costs such a peer only a NAK and a new HELLO.
constexpr Duration forgettable_after = 180s;
constexpr Duration sweep_interval = 1s;

Fault fault_of(int error) {
    if (error == ESHUTDOWN) return {RY_SIDE_REMOTE, "the peer closed its interface"};
    const std::string cause = std::generic_category().message(error);
    if (error == ECONNREFUSED) return {RY_SIDE_REMOTE, cause, RY_NOTE_REFUSED};
    return {error == ECONNRESET || error == EPIPE ? RY_SIDE_REMOTE : RY_SIDE_UNKNOWN, cause};
}

}  // namespace

Commons::Commons(Context& context, std::unique_ptr<Adapter> opened)
    : adapter{std::move(opened)},
      outgoing{Library::most_messages, context.random()},
      transfers{adapter->library().most_transfers(), context.random()},
      arrivals{platform::most_slots, context.random()} {}

Rail::Rail(Context& context, std::unique_ptr<Adapter> adapter)
    : context_{context},
      commons_{context, std::move(adapter)},
      watch_{context.host, commons_.adapter->descriptor()} {
    context_.self = process_of(commons_.adapter->library().self());
}

// ---- Peers ----

PortalsId Rail::id_of(const ry_process& process) const {
    return {wire::load<std::uint32_t>(process.nid.address, wire::ByteOrder::big),
            context_.settings.translate(process.pid)};
}

ry_process Rail::process_of(PortalsId id) const {
    return {wire::to_abi(Nid{context_.net, id.nid}), context_.settings.translate(id.pid)};
}

Peer* Rail::find(const ry_process& process) {
    const auto found = peers_.find(id_of(process).number());
    return found == peers_.end() ? nullptr : &found->second;
}

Peer* Rail::find_or_add(PortalsId id) {
    if (const auto found = peers_.find(id.number()); found != peers_.end()) return &found->second;
    if (!Library::is_address(id)) return nullptr;
    if (peers_.size() >= most_peers) {
        forget_quiet_peers();
        return nullptr;
    }
    return &peers_.try_emplace(id.number(), context_, commons_, id, process_of(id)).first->second;
}

void Rail::forget_quiet_peers() {
    if (context_.now < next_sweep_) return;
    next_sweep_ = context_.now + sweep_interval;
    for (auto& [number, peer] : peers_) {
        if (!peer.holds_nothing() || context_.now - peer.last_sign() < forgettable_after) continue;
        peer.drop(std::nullopt, Peer::Farewell::no);
    }
}

/// Where the library cannot tell the peer by an abort, a NAK does. Nothing waits for it.
void Rail::reset(const ry_process& process) {
    const bool is_told = commons_.adapter->abort(id_of(process));
    if (Peer* peer = find(process))
        peer->drop(std::nullopt, is_told ? Peer::Farewell::no : Peer::Farewell::yes);
}

void Rail::abandon(const Fault& fault) {
    commons_.adapter->hurry();
    for (auto& [number, peer] : peers_) {
        commons_.adapter->abort(peer.id());
        peer.drop(fault, Peer::Farewell::no);
    }
}

// ---- The engine's calls ----

void Rail::send(const ry_link& link, std::span<ry_msg* const> msgs) {
    const PortalsId id = id_of(link.peer);
    if (Peer* peer = find_or_add(id)) return peer->send(link.flags, msgs);
    context_.news.report(
        link.peer, {RY_SIDE_LOCAL, Library::is_address(id) ? "the interface has too many peers"
                                                           : "this Portals library has no such nid or pid"});
    for (ry_msg* msg : msgs) context_.news.finish(Work::take(*msg), RY_NEVER_LEFT);
}

bool Rail::recv(SlotKey token, ry_msg* msg) {
    Arrival* arrival = commons_.arrivals.find(token);
    if (arrival != nullptr) arrival->peer->answer(*arrival, msg);
    return arrival != nullptr;
}

bool Rail::poll() {
    Adapter& adapter = *commons_.adapter;
    const bool is_ready = watch_.take();
    if (!is_ready && context_.now < next_poll()) return false;
    if (is_ready) adapter.progress();
    if (context_.now >= commons_.next_tick) tick();
    // Only progress() brings new arrivals, so this ends.
    do {
        while (const auto event = adapter.next_event()) handle(*event);
        advance_peers();
    } while (adapter.has_events());
    return true;
}

TimePoint Rail::next_poll() const {
    return commons_.adapter->has_events() || !commons_.woken.empty() ? TimePoint{} : commons_.next_tick;
}

// ---- A turn ----

void Rail::handle(const Event& event) {
    using enum Event::Kind;
    switch (event.kind) {
        case arrived: return receive(event);
        case buffer_spent: return commons_.adapter->start({Call::Kind::post_buffer, event.key});
        case flow_stopped:
            // What had filled the buffers or the queue stood before this event, so there is room again.
            ++context_.tally.flow_stops;
            return commons_.adapter->start({Call::Kind::enable});
        case lost:
            if (Peer* peer = find(process_of(event.peer)))
                peer->drop(fault_of(event.error), Peer::Farewell::no);
            return;
        case broken: is_broken_ = true; return;
        default: break;
    }
    if (event.is_transfer) {
        if (Transfer* transfer = commons_.transfers.find(event.key)) transfer->peer->handle(*transfer, event);
    } else if (Outgoing* outgoing = commons_.outgoing.find(event.key)) {
        outgoing->peer->handle(*outgoing, event);
    }
}

void Rail::receive(const Event& event) {
    if (event.verdict != Verdict::done) return;  // Its sender hears that too.
    const auto decoded = decode({event.start, event.length});
    if (const Message* message = std::get_if<Message>(&decoded)) {
        if (Peer* peer = find_or_add(event.peer)) peer->receive(*message);
        return;
    }
    const bool is_damaged = std::get<Flaw>(decoded) == Flaw::checksum;
    ++(is_damaged ? context_.tally.bad_checksums : context_.tally.malformed);
    const char* cause =
        is_damaged ? "a message failed its checksum" : "a message was malformed, or of another version";
    context_.log(RY_LOG_WARNING, fmt::format("from {}:{}, {}", event.peer.nid, event.peer.pid, cause));
    // It may have carried a credit or a cookie.
    if (Peer* peer = find(process_of(event.peer)))
        peer->drop(Fault{RY_SIDE_UNKNOWN, cause}, Peer::Farewell::yes);
}

void Rail::tick() {
    commons_.next_tick = TimePoint::max();
    platform::visit_each(commons_.timed, [](Peer& peer) { peer.tick(); });
    while (!commons_.in_use.empty()) commons_.in_use.front().peer->release(commons_.in_use.front());
}

void Rail::advance_peers() {
    if (std::exchange(commons_.has_freed, false))
        commons_.woken.splice(commons_.woken.begin(), commons_.starved);
    while (!commons_.woken.empty()) {
        Peer& peer = platform::pop(commons_.woken);
        peer.advance();
        if (peer.state() == Peer::State::idle && peer.holds_nothing()) peers_.erase(peer.id().number());
    }
}

}  // namespace railyard::ptl4

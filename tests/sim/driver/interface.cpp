#include "tests/sim/driver/interface.hpp"

#include <algorithm>
#include <utility>

#include "wire/header.hpp"
#include "wire/nid.hpp"

namespace railyard::sim {

namespace {

constexpr Duration dial_timeout = 5s;
constexpr Duration longest_balk = 300us;
constexpr std::uint32_t picked_pid = 7001;

}  // namespace

Interface::Interface(Driver& driver, Port& port, std::size_t slave, const ry_host& host,
                     const ry_start& start)
    : driver_{driver},
      world_{driver.network().world()},
      port_{port},
      slave_{slave},
      host_{host},
      listens_{(start.flags & RY_START_DIAL_ONLY) == 0},
      custody_{world_, port.name()} {
    const RailSpec& rail = port.rail().spec();
    info_.size = sizeof info_;
    info_.pid = start.pid == 0 ? picked_pid : start.pid;
    info_.prefix_bits = rail.net.type == wire::tcp_type ? driver.network().prefix_bits() : 0;
    info_.numa_node = -1;
    info_.bits_per_second = spec().knows_speed ? static_cast<std::uint64_t>(rail.rate.bits_per_second()) : 0;
    info_.fence_ns = static_cast<std::uint64_t>(spec().fence_time.count());
    info_.credits = spec().credits;
    info_.peer_credits = spec().peer_credits;
    info_.extended_credits = spec().extended_credits;
    info_.extended_peer_credits = spec().extended_peer_credits;
    if (rail.is_encrypted) info_.flags = RY_NI_ENCRYPTED;
    refresh();
    port_.attach(this, slave_);
}

Interface::~Interface() {
    require_loop("shutdown");
    sever();
    driver_.forget(*this);
}

std::size_t Interface::send(const ry_link& to, std::span<ry_msg* const> msgs) {
    require_loop("send");
    const PeerId peer = wire::from_abi(to.peer);
    if (world_.random().percent(spec().balk_percent)) {
        later(world_.random().up_to(longest_balk),
              [this, peer] { notify(RY_NOTE_ROOM, RY_SIDE_UNKNOWN, peer, nullptr); });
        return 0;
    }
    Link* link = link_for(to);
    std::size_t taken = 0;
    for (ry_msg* msg : msgs) {
        if (custody_.count_sent(peer, lane_of(*msg)) >= spec().room) break;
        ++taken;
        trace("sends", peer, msg->header);
        if (port_.rail().spec().is_for_health && is_work(kind_of(msg->header)))
            world_.violation("{} carries work on a net that is kept for health traffic", port_.name());
        const Hold hold = custody_.take_to_send(*msg, to, info_);
        if (link != nullptr) {
            link->send(hold);
        } else {
            finish(hold, RY_NEVER_LEFT);
        }
    }
    statistics().most_credits = std::max(statistics().most_credits, custody_.credits());
    return taken;
}

Link* Interface::link_for(const ry_link& to) {
    const PeerId peer = wire::from_abi(to.peer);
    if (const auto found = links_.find(peer); found != links_.end()) return &found->second;
    if ((to.flags & RY_LINK_NO_DIAL) != 0) return nullptr;
    if (is_severed_ || info_.state != RY_NI_UP || wire::from_abi(info_.nid) != port_.nid()) {
        later({}, [this, peer] { notify(RY_NOTE_CLOSED, RY_SIDE_LOCAL, peer, "the interface is down"); });
        return nullptr;
    }
    ++statistics().dials;
    const auto connection =
        std::make_shared<Connection>(driver_.network(), port_, to.peer, spec().connection);
    Link& link = links_.try_emplace(peer, *this, peer).first->second;
    link.use(connection, dialler);
    later(dial_timeout, [this, peer, dialled = std::weak_ptr{connection}] {
        const auto found = links_.find(peer);
        if (found == links_.end() || found->second.is_ready() || !found->second.uses(dialled.lock().get()))
            return;
        break_link(peer, RY_NOTE_CLOSED, RY_SIDE_UNKNOWN, "connecting timed out");
    });
    return &link;
}

bool Interface::accept(std::uint32_t pid, std::shared_ptr<Connection> connection) {
    if (!listens_ || pid != info_.pid) return false;
    backlog_.push_back(std::move(connection));
    return true;
}

// Of two dials that cross, the one that is answered first stands: use() aborts the other.
void Interface::answer_hellos() {
    for (const std::shared_ptr<Connection>& connection : std::exchange(backlog_, {})) {
        if (!connection->is_open(dialler)) {
            connection->abort(listener);
            continue;
        }
        const PeerId peer =
            wire::from_abi(connection->incoming(listener, control_lane).frames.front()->header.src);
        if (const auto old = links_.find(peer); old != links_.end() && old->second.is_ready()) {
            break_link(peer, RY_NOTE_CLOSED, RY_SIDE_REMOTE, "the peer dialled anew");
        }
        links_.try_emplace(peer, *this, peer).first->second.use(connection, listener);
    }
}

void Interface::parse(Arrival arrival, bool is_whole) {
    const Frame& frame = *arrival.frame;
    const bool shows_payload = is_whole && (frame.length <= RY_INLINE_BYTES || world_.random().percent(50));
    const ry_arrival shown{.size = sizeof shown,
                           .flags = frame.role == Frame::Role::fetch ? std::uint32_t{RY_ARRIVAL_FETCH} : 0U,
                           .from = wire::to_abi(arrival.from.nid, arrival.from.pid),
                           .header = frame.header,
                           .payload = shows_payload ? frame.payload.get() : nullptr,
                           .token = ++tokens_};
    trace("gets", arrival.from, frame.header);
    statistics().heard_from.insert(arrival.from.nid);
    if (is_extension(kind_of(frame.header))) ++statistics().extensions_received;
    arrivals_.emplace(shown.token, arrival);

    context_ = Context::parse;
    const ry_verdict verdict = host_.parse(&host_, &shown);
    context_ = Context::loop;

    if (verdict == RY_WANTED) return;
    if (verdict == RY_FATAL)
        world_.violation("{} calls a sound {} fatal", port_.name(), name_of(kind_of(frame.header)));
    if (arrivals_.erase(shown.token) == 0) {
        world_.violation("lnd.h, on {}: recv was called for an arrival that is not wanted", port_.name());
        return;
    }
    if (frame.length > RY_INLINE_BYTES && !shows_payload) ++statistics().payloads_skipped;
    answer(arrival, Hold::none);
}

void Interface::recv(std::uint64_t token, ry_msg* msg) {
    if (context_ != Context::parse) require_loop("recv");
    const auto entry = arrivals_.extract(token);
    if (entry.empty()) {
        world_.violation("lnd.h, on {}: recv was called with a spent token", port_.name());
        return;
    }
    const Arrival& arrival = entry.mapped();
    const Frame& frame = *arrival.frame;
    const std::uint32_t longest =
        frame.role == Frame::Role::fetch ? wire::field::GetLength::get(frame.header) : frame.length;
    answer(arrival, msg == nullptr ? Hold::none : custody_.take_to_receive(*msg, arrival.from, longest));
    is_stirred_ = true;
}

void Interface::answer(const Arrival& arrival, Hold hold) {
    const Frame& frame = *arrival.frame;
    if (arrival.link != nullptr && frame.role == Frame::Role::fetch) {
        arrival.link->serve_fetch(frame, hold);
    } else if (arrival.link != nullptr) {
        arrival.link->receive(arrival.lane, hold);
    } else if (hold != Hold::none) {
        if (frame.is_late) place(hold, 0, {frame.payload.get(), frame.length});
        finish(hold, frame.is_late ? RY_DONE : RY_MAY_HAVE_ARRIVED);
    }
}

void Interface::place(Hold sink, std::uint64_t offset, std::span<const std::byte> bytes) {
    statistics().placed += Bytes{bytes.size()};
    custody_.write(sink, offset, bytes);
}

void Interface::deliver_late(std::shared_ptr<Frame> frame) {
    later({}, [this, frame = std::move(frame)] {
        if (frame->next_hop != wire::from_abi(self())) return;
        ++(frame->is_lost ? statistics().late_frames : statistics().repeated_frames);
        parse({frame, frame->last_hop}, true);
    });
    wake();
}

void Interface::fence(ry_msg& msg) {
    require_loop("fence");
    const Hold hold = custody_.note_fence(msg);
    world_.trace("{} is told to fence message {}", port_.name(), static_cast<std::uint64_t>(hold));
    later(world_.random().up_to(spec().fence_time), [this, hold] { let_go(hold); });
}

void Interface::let_go(Hold hold) {
    const Custody::Held* held = custody_.find(hold);
    if (held == nullptr) return;
    if (const auto found = finished_.find(hold); found != finished_.end()) {
        if (found->second == RY_DONE) finalize(hold, RY_DONE, 0);  // Its completion was slow.
    } else if (!links_.at(held->peer).let_go(hold)) {
        break_link(held->peer, RY_NOTE_CLOSED, RY_SIDE_LOCAL, "a fence broke the link");
    }
}

void Interface::finish(Hold hold, ry_outcome outcome, std::uint32_t fetched) {
    if (outcome == RY_NEVER_LEFT && !custody_.find(hold)->is_sent) outcome = RY_MAY_HAVE_ARRIVED;
    if (outcome == RY_NEVER_LEFT) ++statistics().never_left;
    finished_.emplace(hold, outcome);
    later({}, [=, this] { finalize(hold, outcome, fetched); });
}

void Interface::finish_in_a_while(Hold hold) {
    finished_.emplace(hold, RY_DONE);
    later(world_.random().up_to(spec().completion_time), [this, hold] { finalize(hold, RY_DONE, 0); });
}

void Interface::finalize(Hold hold, ry_outcome outcome, std::uint32_t fetched) {
    if (finished_.erase(hold) == 0) return;
    if (outcome != RY_DONE) {
        world_.trace("{} finalizes message {} with outcome {}", port_.name(),
                     static_cast<std::uint64_t>(hold), static_cast<int>(outcome));
    }
    context_ = Context::callback;
    host_.finalize(&host_, custody_.give_back(hold), outcome, fetched);
    context_ = Context::loop;
}

void Interface::notify(ry_note_kind kind, ry_side side, const PeerId& peer, const char* cause) {
    const ry_note note{sizeof note, kind, side, wire::to_abi(peer.nid, peer.pid), cause};
    if (cause != nullptr) {
        world_.trace("{} notes of {}.{}: {}", port_.name(), note.peer.nid.address[2],
                     note.peer.nid.address[3], cause);
    }
    context_ = Context::callback;
    host_.notify(&host_, &note);
    context_ = Context::loop;
}

bool Interface::poll() {
    require_loop("poll");
    bool has_worked = false;
    const auto do_chores = [&] {
        while (!chores_.empty() && chores_.begin()->first <= driver_.now()) {
            chores_.extract(chores_.begin()).mapped()();
            has_worked = true;
        }
    };
    do_chores();
    if (!std::exchange(is_stirred_, false)) return has_worked;

    answer_hellos();
    for (auto next = links_.begin(); next != links_.end();) {
        auto& [peer, link] = *next++;
        if (link.poll()) {
            has_worked = is_stirred_ = true;
        } else if (link.ending() == Connection::Ending::refused) {
            break_link(peer, RY_NOTE_REFUSED, RY_SIDE_REMOTE, "connection refused");
        } else if (link.ending() == Connection::Ending::closed) {
            break_link(peer, RY_NOTE_CLOSED, RY_SIDE_REMOTE, "connection reset");
        }
    }
    do_chores();
    return has_worked;
}

std::int64_t Interface::arm() const {
    require_loop("arm");
    if (is_stirred_) return 0;
    return chores_.empty() ? RY_NEVER : chores_.begin()->first.time_since_epoch().count();
}

ry_status Interface::query(const ry_process& peer, ry_link_facts& facts) const {
    require_loop("query");
    const auto found = links_.find(wire::from_abi(peer));
    if (found == links_.end()) return RY_FAILED;
    facts = found->second.facts();
    return RY_OK;
}

void Interface::reset_link(const ry_process& peer) {
    require_loop("ctl");
    world_.trace("{} is told to reset its link to {}.{}", port_.name(), peer.nid.address[2],
                 peer.nid.address[3]);
    if (!links_.contains(wire::from_abi(peer))) return;
    ++statistics().link_resets;
    drop_link(wire::from_abi(peer));
}

void Interface::drop_link(PeerId peer, bool is_graceful) {
    Link& link = links_.at(peer);
    link.end(is_graceful);
    for (auto& [token, arrival] : arrivals_) {
        if (arrival.link == &link) arrival.link = nullptr;
    }
    links_.erase(peer);
}

void Interface::break_link(PeerId peer, ry_note_kind kind, ry_side side, const char* cause) {
    later({}, [=, this] { notify(kind, side, peer, cause); });
    drop_link(peer);
}

void Interface::break_links() {
    while (!links_.empty())
        break_link(links_.begin()->first, RY_NOTE_CLOSED, RY_SIDE_UNKNOWN, "connection broken");
    wake();
}

void Interface::port_changed() {
    if (port_.holder() != slave_) refuse_backlog();
    const bool has_lost_its_address =
        !port_.is_present() || port_.holder() != slave_ || port_.nid() != wire::from_abi(info_.nid);
    later({}, [this, has_lost_its_address] {
        const ry_ni_info before = info_;
        refresh();
        if (before.state != info_.state || wire::from_abi(before.nid) != wire::from_abi(info_.nid)) {
            notify(RY_NOTE_INTERFACE, RY_SIDE_LOCAL, {}, "the interface changed");
        }
        if (has_lost_its_address) break_links();
    });
    wake();
}

void Interface::refresh() {
    // A bond gives its own address until it has moved, even if the slave that it moves to has vanished.
    info_.nid = port_.is_present() || spec().is_bonded ? wire::to_abi(port_.nid()) : ry_nid{};
    info_.state = port_.has_carrier() ? RY_NI_UP : RY_NI_DOWN;
    if (port_.holder() != slave_) info_.state = RY_NI_NO_ADDRESS;
    if (!port_.is_present()) info_.state = RY_NI_ABSENT;
}

void Interface::sever() {
    if (std::exchange(is_severed_, true)) return;
    port_.attach(nullptr, slave_);
    while (!links_.empty()) drop_link(links_.begin()->first, true);
    refuse_backlog();
}

void Interface::refuse_backlog() {
    for (const std::shared_ptr<Connection>& connection : std::exchange(backlog_, {}))
        connection->abort(listener);
}

void Interface::wake() {
    is_stirred_ = true;
    driver_.wake();
}

void Interface::later(Duration delay, World::Action action) {
    chores_.emplace(driver_.now() + delay, std::move(action));
}

std::size_t Interface::holdings() const {
    return custody_.count() + custody_.region_count() + arrivals_.size();
}

bool Interface::awaits_a_silent_host() const {
    return std::ranges::any_of(
        links_, [](const auto& each) { return Duration{each.second.facts().silent_ns} > 100ms; });
}

void Interface::require_loop(const char* entry) const {
    if (context_ != Context::loop) {
        world_.violation("lnd.h, on {}: {} was called from inside a call to the engine", port_.name(), entry);
    }
}

void Interface::trace(const char* verb, const PeerId& peer, const ry_header& header) const {
    const Stamp stamp = Stamp::of(header);
    world_.trace("{} {} {} ({}.{}): {} bytes, tag {:x} seq {:x} ack {:x} lag {}, then {:x} {:x}",
                 port_.name(), verb, name_of(kind_of(header)), peer.nid.address()[2], peer.nid.address()[3],
                 header.payload_length, stamp.tag, stamp.seq, stamp.ack, stamp.lag,
                 wire::field::MatchBits::get(header), wire::field::PutHeaderData::get(header));
}

}  // namespace railyard::sim

#include "plugins/bond-ib/relay.hpp"

#include <algorithm>

#include "plugins/kit/driver.hpp"

namespace railyard::bond {
namespace {

/// For the answers to what was sent last.
constexpr Duration quiet_time = 20ms;

Relay& of(const ry_host* member) { return *static_cast<Relay*>(member->context); }

}  // namespace

Relay::Relay(const ry_host& host, const ry_lnd& inner, std::size_t members) : host_{host}, inner_{inner} {
    ry_host calls{};
    calls.size = sizeof calls;
    calls.context = this;
    calls.parse = [](const ry_host* self, const ry_arrival* arrival) {
        return of(self).parse(*static_cast<const Member*>(self), *arrival);
    };
    calls.finalize = [](const ry_host* self, ry_msg* msg, ry_outcome outcome, std::uint32_t fetched) {
        Relay& relay = of(self);
        --relay.held_;
        relay.last_traffic_ = relay.now_;
        relay.host_.finalize(&relay.host_, msg, outcome, fetched);
    };
    calls.notify = [](const ry_host* self, const ry_note* note) {
        of(self).notify(*static_cast<const Member*>(self), *note);
    };
    calls.watch = [](const ry_host* self, int descriptor, std::uint32_t events, ry_watcher* watcher) {
        return of(self).host_.watch(&of(self).host_, descriptor, events, watcher);
    };
    calls.log = [](const ry_host* self, ry_log_level level, const char* text) {
        of(self).host_.log(&of(self).host_, level, text);
    };
    if (host.size > offsetof(ry_host, objection) && host.objection != nullptr) {
        calls.objection = [](const ry_host* self, const ry_process* peer) {
            return of(self).host_.objection(&of(self).host_, peer);
        };
    }
    for (std::size_t index = 0; index < members; ++index) members_.push_back({calls, index});
}

Result<void> Relay::start(std::size_t member, const std::string& interface, ry_start start) {
    const bool is_first = std::ranges::none_of(members_, &Member::is_started);
    start.interface_name = interface.c_str();
    // A peer tells the members' connections apart by the incarnations that they draw from this.
    start.random += member * 0x9e3779b97f4a7c15;
    if (!is_first) start.pid = info_.pid;
    Member& it = members_[member];
    ry_error error{};
    if (const ry_status status = inner_.startup(&inner_, &it, &start, &it.ni, &error); status != RY_OK)
        return kit::error_from(status, error);
    it.is_started = true;
    if (is_first) {
        current_ = next_ = member;
        info_ = describe_current();
    }
    return {};
}

void Relay::shut_down() {
    for (Member& member : members_) {
        if (std::exchange(member.is_started, false)) inner_.shutdown(member.ni);
    }
}

ry_ni_info Relay::describe_current() const {
    ry_ni_info info{};
    info.size = sizeof info;
    inner_.describe(current(), &info);
    return info;
}

void Relay::follow_address() { has_moved_ = ctl(RY_CTL_FOLLOW_ADDRESS, nullptr) == RY_OK; }

bool Relay::needs_draining() {
    std::erase_if(plain_peers_, [&](const ry_process& peer) { return !facts_of(peer); });
    return !plain_peers_.empty();
}

bool Relay::is_drained() {
    return held_ == 0 && now_ - last_traffic_ >= quiet_time &&
           std::ranges::all_of(plain_peers_, [&](const ry_process& peer) {
               const auto facts = facts_of(peer);
               return !facts || facts->silent_ns == 0 || facts->silent_ns == RY_NEVER;
           });
}

std::optional<ry_link_facts> Relay::facts_of(const ry_process& peer) {
    ry_link_facts facts{};
    facts.size = sizeof facts;
    return query(peer, facts) ? std::optional{facts} : std::nullopt;
}

std::size_t Relay::send(const ry_link& link, std::span<ry_msg* const> msgs) {
    if (!takes_messages()) [[unlikely]] {
        owed_room_.insert(link.peer);
        return 0;
    }
    if ((link.flags & RY_LINK_EXTENDED) == 0) {
        // With no way to the peer, no note would ever say that the link has ended.
        const bool is_new = plain_peers_.insert(link.peer).second;
        if (is_new && (link.flags & RY_LINK_NO_DIAL) != 0 && !facts_of(link.peer))
            plain_peers_.erase(link.peer);
    } else if (!plain_peers_.empty()) {
        plain_peers_.erase(link.peer);
    }
    activity_.has_sent = true;
    activity_.last_to = link.peer.nid;
    const std::size_t taken = inner_.send(current(), &link, msgs.data(), msgs.size());
    held_ += taken;
    return taken;
}

ry_verdict Relay::parse(const Member& member, ry_arrival arrival) {
    // The caller was quicker than the move. It hears of this, and sends again.
    if (member.index != current_) return RY_FATAL;
    ++activity_.arrivals;
    activity_.arrived += Bytes{arrival.header.payload_length};
    activity_.last_from = arrival.from.nid;
    last_traffic_ = now_;

    if (free_arrivals_.empty()) {
        free_arrivals_.push_back(arrivals_.size());
        arrivals_.emplace_back();
    }
    const std::size_t place = free_arrivals_.back();
    free_arrivals_.pop_back();
    arrivals_[place] = {member.index, std::exchange(arrival.token, place)};
    arrival.size = sizeof arrival;
    const ry_verdict verdict = host_.parse(&host_, &arrival);
    if (verdict != RY_WANTED) free_arrivals_.push_back(place);
    return verdict;
}

void Relay::recv(std::uint64_t token, ry_msg* msg) {
    const Arrival arrival = arrivals_[token];
    free_arrivals_.push_back(token);
    if (msg != nullptr && arrival.member != current_) orphans_.push_back(std::exchange(msg, nullptr));
    if (msg != nullptr) ++held_;
    inner_.recv(members_[arrival.member].ni, arrival.token, msg);
}

void Relay::fence(ry_msg& msg) {
    if (std::ranges::count(orphans_, &msg) == 0) inner_.fence(current(), &msg);
}

void Relay::notify(const Member& member, const ry_note& note) {
    if (member.index != current_) return;
    if (note.kind == RY_NOTE_INTERFACE) {
        has_changed_ = true;
    } else {
        if (note.kind == RY_NOTE_CLOSED || note.kind == RY_NOTE_REFUSED || note.kind == RY_NOTE_IDLE)
            plain_peers_.erase(note.peer);
        host_.notify(&host_, &note);
    }
}

bool Relay::poll(TimePoint now) {
    now_ = now;
    const std::int64_t now_ns = now.time_since_epoch().count();
    // The current one first: it must have stopped listening before the next one starts.
    bool has_worked = inner_.poll(current(), now_ns) != 0;
    for (const Member& member : members_) {
        if (member.index != current_) has_worked = inner_.poll(member.ni, now_ns) != 0 || has_worked;
    }
    if (next_ != current_ && held_ == 0 && describe_current().state <= RY_NI_NO_ADDRESS) {
        current_ = next_;
        has_moved_ = true;
    }
    if (!has_news()) [[likely]]
        return has_worked;
    tell_engine();
    return true;
}

bool Relay::has_news() const {
    return !orphans_.empty() || (next_ == current_ && (has_changed_ || has_moved_)) ||
           (takes_messages() && !owed_room_.empty());
}

void Relay::tell_engine() {
    const auto notify_of = [&](ry_note_kind kind, const ry_process& peer) {
        const ry_note note{sizeof note, kind, RY_SIDE_LOCAL, peer, nullptr};
        host_.notify(&host_, &note);
    };
    for (ry_msg* msg : std::exchange(orphans_, {})) host_.finalize(&host_, msg, RY_MAY_HAVE_ARRIVED, 0);
    if (next_ == current_ && (has_changed_ || has_moved_)) {
        // Down for one turn, and then up: the engine dials again at once, whatever its back-off had reached.
        has_changed_ = std::exchange(has_moved_, false);
        if (has_changed_) {
            info_.state = std::min(info_.state, RY_NI_DOWN);
        } else {
            info_ = describe_current();
        }
        notify_of(RY_NOTE_INTERFACE, {});
    }
    if (!takes_messages()) return;
    for (const ry_process& peer : std::exchange(owed_room_, {})) notify_of(RY_NOTE_ROOM, peer);
}

TimePoint Relay::arm() {
    if (has_news()) return {};
    std::int64_t next = RY_NEVER;
    for (const Member& member : members_) next = std::min(next, inner_.arm(member.ni));
    return TimePoint{Duration{next}};
}

bool Relay::query(const ry_process& peer, ry_link_facts& facts) {
    if (inner_.query != nullptr) return inner_.query(current(), &peer, &facts) == RY_OK;
    facts.silent_ns = RY_NEVER;
    return true;
}

ry_status Relay::ctl(ry_command command, const void* argument) {
    if (command == RY_CTL_RESET_LINK) plain_peers_.erase(*static_cast<const ry_process*>(argument));
    return inner_.ctl(current(), command, argument);
}

ry_status Relay::register_memory(const ry_region& region, ry_error& error) {
    for (std::size_t index = 0; inner_.register_memory != nullptr && index < members_.size(); ++index) {
        const ry_status status = inner_.register_memory(members_[index].ni, &region, &error);
        if (status == RY_OK) continue;
        while (index-- > 0) inner_.deregister_memory(members_[index].ni, &region);
        return status;
    }
    return RY_OK;
}

void Relay::deregister_memory(const ry_region& region) {
    if (inner_.deregister_memory == nullptr) return;
    for (const Member& member : members_) inner_.deregister_memory(member.ni, &region);
}

void Relay::show(const ry_report& report) {
    if (inner_.show != nullptr) inner_.show(current(), &report);
}

ry_status Relay::command(std::span<const char* const> words, ry_error& error) {
    if (inner_.command == nullptr) return RY_UNSUPPORTED;
    ry_status status = inner_.command(current(), words.data(), words.size(), &error);
    for (const Member& member : members_) {
        if (status == RY_OK && member.index != current_)
            status = inner_.command(member.ni, words.data(), words.size(), &error);
    }
    return status;
}

}  // namespace railyard::bond

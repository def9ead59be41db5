#include "tests/sim/checker/checker.hpp"

#include <algorithm>

#include "tests/sim/checker/words.hpp"
#include "tests/sim/host.hpp"

namespace railyard::sim {

namespace {

/// Memory that is the user's again is watched for late writes, up to this much of it.
constexpr Bytes most_quarantined = 16_MiB;
/// A node that has been stopped gets this long to catch up.
constexpr Duration catching_up = 2ms;
/// How much before its deadline an operation may be given up, besides the time that a fence takes.
constexpr Duration earliest_timeout = 3ms;

bool is_plain(const Operation& operation) {
    return !operation.owner->host->config().extensions || !operation.target->config().extensions;
}

bool names(const PeerId& peer, const Life& life) {
    return life.host->has_had(peer.nid) &&
           (peer.incarnation == Incarnation::any || peer.incarnation == life.incarnation);
}

/// Whether each of the two uses any NID that the other tells it of. A node keeps no former name of its own.
bool follow_each_other(const Host& one, const Host& other) {
    const auto follows = [](const Config& config) {
        return config.extensions && config.discovery && config.multi_rail;
    };
    return &one != &other && follows(one.config()) && follows(other.config());
}

/// An operator may have removed the only NID, or net, by which the initiator knows the target.
bool may_be_cut_off(const Operation& operation) {
    return (operation.owner->has_removed_a_nid || operation.target->life().has_removed_a_nid) &&
           !(operation.knew_target && follow_each_other(*operation.owner->host, *operation.target));
}

/// Whether `one` has an association with `other` in which no NID is still right.
bool knows_only_former_nids(const Host& one, const Host& other) {
    const auto is_current = [&](const Nid& nid) {
        return std::ranges::any_of(other.driver().ports(),
                                   [&](const Port* port) { return port->nid() == nid; });
    };
    return std::ranges::any_of(one.status().peers, [&](const PeerStatus& peer) {
        return peer.incarnation == other.life().incarnation && peer.exactly_once &&
               std::ranges::none_of(peer.paths, is_current, &PathStatus::remote);
    });
}

/// If both ends change all the addresses that they know each other by, neither can tell the other.
bool have_lost_each_other(const Host& one, const Host& other) {
    return knows_only_former_nids(one, other) && knows_only_former_nids(other, one);
}

bool is_late(const Life& life, TimePoint now, TimePoint deadline) {
    const Duration grace = catching_up + life.host->driver().spec().fence_time;
    return now > deadline + Process::longest_delay && now - grace > life.excused_until;
}

bool could_be(const Operation& get, const Life& target, const Event& served) {
    return !get.is_put && get.target == target.host && get.request.portal == served.portal &&
           get.request.match_bits == served.match_bits && get.request.size == served.requested &&
           names(served.peer, *get.owner);
}

EventKind final_kind(const Operation& operation) {
    if (operation.update) return EventKind::atomic_done;
    return operation.is_put ? EventKind::put_done : EventKind::get_done;
}

void note(Count* count, const Event& event, TimePoint now) {
    if (count == nullptr) return;
    if (event.ok()) {
        count->successes.push_back(now);
    } else {
        ++count->failures;
    }
}

/// By the node's own counter, since its user may be behind with the events.
bool may_have_started(const Request& request) {
    return request.after == nullptr || request.after->counter.successes() >= request.threshold;
}

/// Whether its trigger, if it has one, left it half of its time.
bool started_in_time(const Operation& operation) {
    const Request& request = operation.request;
    if (request.after == nullptr || request.threshold == 0) return true;
    const std::vector<TimePoint>& times = request.after->successes;
    return times.size() >= request.threshold &&
           times[request.threshold - 1] <= operation.submitted + request.timeout / 2;
}

}  // namespace

std::string Work::ending() const {
    if (!has_ended) return "pending";
    if (final_event.ok()) return "done";
    return fmt::format("{}: {}", final_event.outcome == Outcome::unknown ? "unknown" : "not carried out",
                       describe(final_event.error));
}

Life& Checker::add_life(const Host& host) {
    return lives_.emplace_back(Life{.host = &host, .started = world_.now()});
}

template <typename Record>
Record& Checker::add(std::deque<Record>& records, Life& owner) {
    Record& record = records.emplace_back();
    record.id = by_id_.size() + 1;
    record.owner = &owner;
    record.submitted = world_.now();
    record.content = Content{world_.random().next()};
    by_id_.emplace_back(&record);
    return record;
}

Operation& Checker::add_operation(Life& owner, Node& node, const Host& target, bool is_put,
                                  const Request& request) {
    Operation& operation = add(operations_, owner);
    operation.is_put = is_put;
    operation.request = request;
    operation.target = &target;
    operation.addressee = request.peer.value_or(target.id());
    operation.knew_target =
        target.is_running() && acquaintances_.contains({&owner, &target.life(), operation.addressee.nid});
    operation.memory = std::make_unique<Memory>(request.size, request.shape, operation.content, node);
    ++pending_operations_;
    return operation;
}

Posted& Checker::add_posted(Life& owner, Node& node, const Offer& offer) {
    Posted& posted = add(posted_, owner);
    posted.offer = offer;
    posted.memory = std::make_unique<Memory>(offer.size, offer.shape, posted.content, node);
    if (offer.access == Access::atomic) posted.words = posted.memory->bytes();
    return posted;
}

Count& Checker::add_count(const Life& owner, Node& node) {
    return counts_.emplace_back(Count{.owner = &owner, .counter = node.make_counter()});
}

Work& Checker::add_alarm(Life& owner, Duration delay) {
    Alarm& alarm = add(alarms_, owner);
    alarm.delay = delay;
    return alarm;
}

void Checker::submitted(Work& work, const Result<Ticket>& ticket) {
    if (work.memory) work.memory->end_registration();  // The work keeps it alive.
    if (ticket) {
        work.ticket = *ticket;
        return;
    }
    end(work, {.outcome = Outcome::not_carried_out, .error = ticket.error().code, .user = work.id});
}

Work* Checker::observe(Life& life, const Event& event) {
    world_.trace("{} is told of #{}: kind {}, outcome {} ({}), {} of {} bytes at {}", life.host->name(),
                 event.user, static_cast<int>(event.kind), static_cast<int>(event.outcome),
                 describe(event.error), event.length.count(), event.requested.count(), event.offset.count());
    if (event.kind == EventKind::peer_ended) {
        on_peer_ended(life, event);
        return nullptr;
    }
    const AnyWork* found = find(event.user);
    if (found == nullptr) {
        world_.violation("{} got an event with a user word that nobody gave", life.host->name());
        return nullptr;
    }
    Work& work = *std::visit([](auto* record) -> Work* { return record; }, *found);
    require(work.owner == &life && work.ticket == event.ticket, work, "has an event with another's ticket");
    require(event.ok() == (event.error == Errc::none), work, "has an outcome that disagrees with its error");
    require(!work.has_ended, work, "has an event after its final one");
    if (work.has_ended) return nullptr;
    if (event.is_final()) {
        end(work, event);
        return &work;
    }
    require(std::holds_alternative<Posted*>(*found), work, "has an event that is for posted buffers");
    if (Posted* const* posted = std::get_if<Posted*>(found)) on_range(**posted, event);
    return nullptr;
}

const Checker::AnyWork* Checker::find(std::uint64_t id) const {
    return id == 0 || id > by_id_.size() ? nullptr : &by_id_[id - 1];
}

void Checker::end(Work& work, const Event& event) {
    work.has_ended = true;
    work.ended = world_.now();
    work.final_event = event;
    std::visit([&](auto* record) { on_final(*record, event); }, *find(work.id));
    if (work.memory) retire(work);
}

void Checker::retire(Work& work) {
    Memory& memory = *work.memory;
    require(!work.owner->host->driver().touches(memory.extent(memory.whole())), work,
            "has ended, but the driver still holds its memory");
    require(memory.is_intact(), work, "was written where no event says so");
    memory.refill(Content{world_.random().next()});  // So that a late read shows at the other end.
    quarantined_ += memory.size();
    quarantine_.emplace_back(&work, std::move(work.memory));
    while (quarantined_ > most_quarantined) {
        const auto& [owner, oldest] = quarantine_.front();
        require(oldest->is_intact(), *owner, "was written after its final event");
        quarantined_ -= oldest->size();
        quarantine_.pop_front();
    }
}

void Checker::on_final(Operation& operation, const Event& event) {
    --pending_operations_;
    const Life& life = *operation.owner;
    const Bytes size = operation.request.size;
    require(!is_late(life, world_.now(), operation.submitted + operation.request.timeout) || life.was_killed,
            operation, "ended after its deadline");
    require(event.ok() || is_justified(operation, event), operation, "failed for no good reason");
    if (operation.ticket != Ticket::none) {
        note(operation.request.count, event, world_.now());
        require(event.outcome == Outcome::not_carried_out || may_have_started(operation.request), operation,
                "started before its trigger");
        require(event.kind == final_kind(operation) && event.requested == size && event.length <= size,
                operation, "has a final event of the wrong kind or size");
    }
    if (event.ok() && operation.target->is_running() &&
        operation.target->life().started <= operation.submitted &&
        event.peer.incarnation == operation.target->life().incarnation) {
        acquaintances_.emplace(&life, &operation.target->life(), operation.addressee.nid);
    }
    if (operation.is_put || event.outcome == Outcome::not_carried_out) return;
    const Memory::Range written{0_B, event.ok() ? std::min(event.length, size) : size};
    operation.digest = operation.memory->digest(written);
    operation.memory->restore(written);
}

bool Checker::is_justified(const Operation& operation, const Event& event) const {
    const Life& life = *operation.owner;
    const Host& target = *operation.target;
    const Request& request = operation.request;
    const bool is_sure =
        request.is_sure && !has_lost_its_target(operation) &&
        std::max(target.life().last_closed, target.life().last_withdrawal) < operation.submitted;
    switch (event.error) {
        case Errc::timed_out:
            return (!is_sure || !started_in_time(operation) || have_lost_each_other(*life.host, target)) &&
                   world_.now() + earliest_timeout + life.host->driver().spec().fence_time >=
                       operation.submitted + request.timeout;
        case Errc::cancelled: return operation.cancelled || life.last_closed >= operation.submitted;
        case Errc::shut_down: return life.ended || life.last_closed >= operation.submitted;
        case Errc::queue_full:
            return pending_operations_ > 0 && event.outcome == Outcome::not_carried_out &&
                   operations_.size() > std::min(life.host->spec().limits.operations_per_peer,
                                                 life.host->spec().endpoint.max_pending);
        case Errc::no_route:
            return (!is_sure || may_be_cut_off(operation)) && event.outcome == Outcome::not_carried_out;
        case Errc::no_match:
        case Errc::too_big:
        case Errc::invalid_argument: return !is_sure && event.outcome == Outcome::not_carried_out;
        case Errc::buffer_gone:
            return has_lost_its_target(operation) ||
                   std::max(target.life().last_closed, target.life().last_withdrawal) >= operation.submitted;
        case Errc::not_supported:
            return (is_plain(operation) || (operation.update && !target.spec().limits.offers_atomics)) &&
                   event.outcome == Outcome::not_carried_out;
        case Errc::abandoned: return is_plain(operation);
        case Errc::peer_refused:
            return has_lost_its_target(operation) || target.config().dial_only || may_be_cut_off(operation);
        case Errc::peer_restarted: return has_lost_its_target(operation);
        case Errc::peer_gone:
            return has_lost_its_target(operation) || may_be_forgotten(life, target) ||
                   (life.has_removed_a_nid && may_be_cut_off(operation));
        default: return false;
    }
}

bool Checker::has_lost_its_target(const Operation& operation) const {
    const Host& target = *operation.target;
    if (!target.is_running() || target.life().started > operation.submitted) return true;
    if (!names(operation.addressee, target.life())) return true;
    // The initiator may have been dealing with a predecessor.
    return !operation.knew_target && std::ranges::any_of(lives_, [&](const Life& life) {
        return life.host == &target && life.ended && *life.ended >= operation.owner->started;
    });
}

bool Checker::may_be_forgotten(const Life& life, const Host& peer) const {
    return world_.now() - life.started >=
           std::min(life.host->spec().limits.hold_time, peer.spec().limits.hold_time);
}

void Checker::on_final(Posted& posted, const Event& event) {
    if (posted.ticket == Ticket::none) return;
    const Life& life = *posted.owner;
    require(event.kind == EventKind::unlinked, posted, "has a final event of the wrong kind");
    require(event.ok() || posted.cancelled || life.ended || life.last_closed >= posted.submitted, posted,
            "was unlinked for no good reason");
    if (posted.words.empty()) return;
    require(posted.memory->bytes() == posted.words, posted, "does not hold what its atomics add up to");
    posted.memory->restore(posted.memory->whole());
}

void Checker::on_final(Alarm& alarm, const Event& event) {
    if (!event.ok()) return;
    const TimePoint due = alarm.submitted + alarm.delay;
    require(world_.now() >= due && !is_late(*alarm.owner, world_.now(), due + catching_up), alarm,
            "rang at the wrong time");
}

void Checker::on_range(Posted& posted, const Event& event) {
    posted.events.push_back(event);
    note(posted.offer.count, event, world_.now());
    require(posted.events.size() <= posted.offer.uses, posted, "was used more often than it allows");
    const Bytes size = posted.offer.size;
    require(
        event.length <= event.requested && (event.length.is_zero() || event.offset + event.length <= size),
        posted, "has an event for a range that it does not have");
    const Bytes offset = std::min(event.offset, size);
    // A failed operation may have touched all that it was given.
    const Bytes given =
        event.ok() ? event.length : std::min(event.requested, posted.offer.max_size.value_or(size));
    const Memory::Range range{offset, std::min(given, size - offset)};
    require(
        !posted.owner->host->driver().touches(posted.memory->extent(range)) || may_be_shared(posted, range),
        posted, "has an event for a range that the driver still holds");
    if (event.kind == EventKind::put_received) {
        on_put_received(posted, event, range);
    } else if (event.kind == EventKind::atomic_received) {
        on_atomic_received(posted, event, range);
    } else {
        servings_.emplace(event.match_bits,
                          Serving{posted.owner, event, Memory::digest(posted.content, range)});
    }
}

Operation* Checker::on_arrival(Posted& posted, const Event& event) {
    Operation* const* put = std::get_if<Operation*>(find(event.header_data));
    require(put != nullptr && (*put)->is_put &&
                (*put)->update.has_value() == (event.kind == EventKind::atomic_received),
            posted, "received a PUT or an atomic that nobody made");
    if (put == nullptr) return nullptr;
    Operation& operation = **put;
    const Request& request = operation.request;
    operation.target_events.push_back(event);
    require(operation.target_events.size() == 1, operation, "was carried out more than once");
    require(event.requested == request.size && event.match_bits == request.match_bits &&
                event.portal == request.portal && names(event.peer, *operation.owner),
            operation, "is described wrongly to its target");
    require(posted.owner->host == operation.target && names(operation.addressee, *posted.owner), operation,
            "reached another node than it was meant for");
    require(may_have_started(request), operation, "arrived before its trigger");
    return &operation;
}

void Checker::on_put_received(Posted& posted, const Event& event, Memory::Range range) {
    const Operation* put = on_arrival(posted, event);
    if (put == nullptr) return;
    require(!event.ok() || posted.memory->has(range, put->content), *put, "arrived with the wrong bytes");
    posted.memory->restore(range);
}

/// Events come in the order of the updates, so replaying them must give each old value, and the final bytes.
void Checker::on_atomic_received(Posted& posted, const Event& event, Memory::Range range) {
    const Operation* atomic = on_arrival(posted, event);
    if (atomic == nullptr || !atomic->update) return;
    const Request& request = atomic->request;
    const std::span<const std::byte> word = posted.memory->extent(range);
    const bool is_allowed = !posted.words.empty() && event.ok() && range.offset == request.offset &&
                            range.length == request.size && word.size() == request.size.count() &&
                            reinterpret_cast<std::uintptr_t>(word.data()) % word.size() == 0;
    require(is_allowed, *atomic,
            "was applied to something other than its own whole, aligned and offered word");
    if (!is_allowed) return;
    require(event.old_value == replay(*atomic->update, std::span{posted.words}.subspan(range.offset.count())),
            *atomic, "found another value than the atomics before it left");
}

bool Checker::may_be_shared(const Posted& posted, Memory::Range range) const {
    const auto overlaps = [&](const Operation& operation) {
        const Request& request = operation.request;
        return operation.target == posted.owner->host && request.portal == posted.offer.portal &&
               ((request.match_bits ^ posted.offer.match_bits) & ~posted.offer.ignore_bits) == 0 &&
               request.offset < range.offset + range.length && range.offset < request.offset + request.size;
    };
    return posted.offer.placement == Placement::at_its_offset &&
           std::ranges::count_if(operations_, overlaps) > 1;
}

void Checker::on_peer_ended(Life& life, const Event& event) {
    const auto peer = std::ranges::find(lives_, event.peer.incarnation, &Life::incarnation);
    const auto may_seem_ended = [&](const Life& other) {
        // A node that removes the only NID that a peer uses refuses that peer, and is later told so by a
        // RESET.
        const bool has_refused = (other.has_removed_a_nid && event.error == Errc::peer_refused) ||
                                 (life.has_removed_a_nid && event.error == Errc::peer_gone);
        return other.ended || life.ended || may_be_forgotten(life, *other.host) ||
               (has_refused && !follow_each_other(*life.host, *other.host));
    };
    if (peer == lives_.end() || !may_seem_ended(*peer)) {
        world_.violation("{} was told that {} has ended, which is not so", life.host->name(),
                         event.peer.to_string());
    }
    life.peer_ends.push_back(event);
}

void Checker::expect_all_ended(const Life& life) {
    for (const AnyWork& record : by_id_) {
        const Work& work = *std::visit([](auto* each) -> const Work* { return each; }, record);
        require(work.owner != &life || work.has_ended, work, "never had its final event");
    }
}

void Checker::audit() {
    for (const auto& [work, memory] : quarantine_) {
        require(memory->is_intact(), *work, "was written after its final event");
    }
    for (const Count& count : counts_) audit_count(count);
    // Done ones first, since they leave no choice.
    for (const bool is_done : {true, false}) {
        for (const Operation& operation : operations_) {
            if (operation.is_done() != is_done) continue;
            operation.is_put ? audit_put(operation) : audit_get(operation);
        }
    }
    for (const auto& [match_bits, serving] : servings_) {
        if (serving.is_paired) continue;
        world_.violation(
            "{} served a GET for match bits {:x} twice, or one that was said not to be carried out",
            serving.life->host->name(), match_bits);
    }
}

void Checker::audit_count(const Count& count) {
    const Counter& counter = count.counter;
    if (counter.successes() == count.successes.size() && counter.failures() == count.failures) return;
    world_.violation("a counter of {} has {} successes and {} failures, but the events say {} and {}",
                     count.owner->host->name(), counter.successes(), counter.failures(),
                     count.successes.size(), count.failures);
}

void Checker::audit_put(const Operation& put) {
    const Event& ending = put.final_event;
    if (put.owner->was_killed && put.ended >= put.owner->ended) return;
    if (ending.outcome == Outcome::not_carried_out) {
        require(put.target_events.empty(), put, "reached its target after all");
    } else if (ending.ok() && (put.request.acknowledged || !is_plain(put))) {
        require(put.target_events.size() == 1 && put.target_events[0].ok() &&
                    put.target_events[0].length == ending.length &&
                    put.target_events[0].old_value == ending.old_value,
                put, "was not carried out as it says");
    }
}

void Checker::audit_get(const Operation& get) {
    const bool is_posthumous = get.owner->was_killed && get.ended >= get.owner->ended;
    if (get.final_event.outcome == Outcome::not_carried_out && !is_posthumous) return;
    const auto [first, last] = servings_.equal_range(get.request.match_bits);
    const auto found = std::find_if(first, last, [&](const auto& entry) {
        const Serving& serving = entry.second;
        return !serving.is_paired && could_be(get, *serving.life, serving.event) &&
               (!get.is_done() || serving.digest == get.digest);
    });
    if (found != last) found->second.is_paired = true;
    require(found != last || !get.is_done(), get, "fetched bytes that no target says it served");
}

void Checker::require(bool condition, const Work& work, std::string_view otherwise) {
    if (!condition)
        world_.violation("#{} of {} ({}) {}", work.id, work.owner->host->name(), work.ending(), otherwise);
}

}  // namespace railyard::sim

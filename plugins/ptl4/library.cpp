// Libraries differ in their constants and layouts, and in what a zero means. So set every field, by name.
#include "plugins/ptl4/library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "railyard/error.hpp"

namespace railyard::ptl4 {
namespace {

constexpr int wanted_transfers = 512;
/// Fewer could not be shared out among peers.
constexpr int fewest_slots = 8;
constexpr int most_receive_buffers = 256;
constexpr std::size_t receive_buffer_size = 65536;
static_assert(Library::events_of_an_operation * (Library::most_messages + wanted_transfers) <=
              Library::queue_capacity);

enum class Subject : std::uint8_t { message, transfer, buffer };
constexpr std::uintptr_t subjects = 4;
static_assert(sizeof(void*) == sizeof(SlotKey), "a key travels as a user_ptr");

void* tag(Subject subject, SlotKey key) {
    return std::bit_cast<void*>(key * subjects + static_cast<std::uintptr_t>(subject));
}

ptl_process_t process_of(PortalsId id) {
    ptl_process_t process{};
    process.phys.nid = id.nid;
    process.phys.pid = id.pid;
    return process;
}

/// For a ptl_md_t or a ptl_me_t.
void describe_memory(auto& description, Library::Bulk& bulk) {
    const bool is_whole = bulk.pieces.size() == 1;
    description.start = is_whole ? bulk.pieces[0].iov_base : bulk.pieces.data();
    description.length = is_whole ? bulk.pieces[0].iov_len : bulk.pieces.size();
    if (!is_whole) description.options |= PTL_IOVEC;
}

ptl_me_t entry_for(PortalsId peer, unsigned options) {
    ptl_me_t entry{};
    entry.options = options | PTL_ME_NO_TRUNCATE;
    entry.match_id = process_of(peer);
    entry.uid = PTL_UID_ANY;
    entry.ct_handle = PTL_CT_NONE;
    return entry;
}

Verdict verdict_of(ptl_ni_fail_t failure) {
    if (failure == PTL_NI_OK) return Verdict::done;
    if (failure == PTL_NI_PT_DISABLED) return Verdict::flow_stopped;
    return failure == PTL_NI_DROPPED || failure == PTL_NI_OP_VIOLATION ? Verdict::refused : Verdict::unknown;
}

void require(int result, const char* call) {
    if (result == PTL_OK) return;
    throw Failure{{result == PTL_NO_SPACE ? Errc::no_resources : Errc::system,
                   fmt::format("the Portals library answered {} to {}", result, call),
                   "look that number up in its portals4.h"}};
}

ptl_ni_limits_t wanted_limits() {
    ptl_ni_limits_t limits{};
    limits.max_pt_index = 63;
    limits.max_eqs = limits.max_cts = limits.max_unexpected_headers = limits.max_triggered_ops = 64;
    limits.max_mds = wanted_transfers + 1;
    limits.max_entries = limits.max_list_size = wanted_transfers + most_receive_buffers;
    limits.max_iovecs = RY_MAX_SEGMENTS;
    limits.max_msg_size = RY_MTU_BYTES;
    limits.max_atomic_size = limits.max_fetch_atomic_size = limits.max_volatile_size = 8;
    limits.max_waw_ordered_size = limits.max_war_ordered_size = 8;
    return limits;
}

}  // namespace

// ---- Opening ----

Library::OpenInterface::OpenInterface(std::uint32_t adapter, std::uint32_t pid) {
    // Once, and never undone: not every library counts these calls.
    static const int initialised = PtlInit();
    require(initialised, "PtlInit");
    if (pid != 0 && !is_address({1, pid})) {
        throw Failure{{Errc::bad_config, fmt::format("this Portals library has no pid {}", pid),
                       fmt::format("use a PID below {}, or `--pid auto`", PTL_PID_MAX)}};
    }
    const ptl_ni_limits_t wanted = wanted_limits();
    errno = 0;
    const int result = PtlNIInit(static_cast<ptl_interface_t>(adapter), PTL_NI_MATCHING | PTL_NI_PHYSICAL,
                                 pid == 0 ? PTL_PID_ANY : pid, &wanted, &limits, &handle);
    if (result == PTL_PID_IN_USE) {
        throw Failure{{Errc::address_in_use, fmt::format("Portals pid {} is in use on this adapter", pid),
                       "stop the other program, give this node another PID, or use `--pid auto`"}};
    }
    if (result == PTL_OK) return;
    throw Failure{{Errc::system,
                   fmt::format("the Portals library cannot open this adapter: PtlNIInit answered {}{}",
                               result, errno == 0 ? "" : " (" + std::generic_category().message(errno) + ")"),
                   "check the adapter's number, and that no other program has this PID"}};
}

Library::OpenInterface::~OpenInterface() { PtlNIFini(handle); }

Library::Library(std::uint32_t adapter, std::uint32_t pid, const Settings& settings)
    : messages_{std::make_unique_for_overwrite<std::uint8_t[]>(most_messages * largest_message)},
      receive_buffers_{
          std::make_unique_for_overwrite<std::uint8_t[]>(settings.receive_buffers * receive_buffer_size)},
      interface_{adapter, pid} {
    const ptl_ni_limits_t& limits = interface_.limits;
    const int transfers = std::min({wanted_transfers, limits.max_mds - 1, limits.max_list_size,
                                    limits.max_entries - static_cast<int>(settings.receive_buffers)});
    if (transfers < fewest_slots || limits.max_msg_size < RY_MTU_BYTES) {
        throw Failure{
            {Errc::no_resources,
             fmt::format(
                 "the Portals library allows only {} entries, {} descriptors and messages of {} bytes",
                 limits.max_entries, limits.max_mds, limits.max_msg_size),
             "raise its limits, or lower `receive_buffers`"}};
    }
    bulk_.resize(static_cast<std::size_t>(transfers));

    for (ptl_handle_eq_t& queue : queues_)
        require(PtlEQAlloc(handle(), queue_capacity, &queue), "PtlEQAlloc");
    open_portal(bulk_portal, 0, Queue::completions);
    open_portal(message_portal, PTL_PT_FLOWCTRL, Queue::arrivals);
    for (std::size_t number = 0; number < settings.receive_buffers; ++number) {
        require(post_buffer(number), "PtlMEAppend");
    }
    ptl_md_t all{};
    all.start = messages_.get();
    all.length = most_messages * largest_message;
    all.eq_handle = handle(Queue::completions);
    all.ct_handle = PTL_CT_NONE;
    require(PtlMDBind(handle(), &all, &message_descriptor_), "PtlMDBind");

    ptl_process_t own{};
    require(PtlGetPhysId(handle(), &own), "PtlGetPhysId");
    self_ = {own.phys.nid, own.phys.pid};
    if (pid != 0 && self_.pid != pid) {
        throw Failure{{Errc::bad_config,
                       fmt::format("the Portals library gave pid {} when asked for {}", self_.pid, pid),
                       "use `--pid auto`, with this adapter as the node's first interface"}};
    }
}

void Library::open_portal(std::uint32_t index, unsigned options, Queue queue) {
    ptl_pt_index_t got = 0;
    const int result = PtlPTAlloc(handle(), options, handle(queue), index, &got);
    if (result == PTL_PT_IN_USE || result == PTL_NO_SPACE) {  // One library gives the latter for the former.
        throw Failure{
            {Errc::address_in_use, fmt::format("this process uses portal {} of the adapter already", index),
             "give each adapter to one net of one node. If an earlier node stopped while a peer did not "
             "answer, the library still holds the adapter: restart the process"}};
    }
    require(result, "PtlPTAlloc");
}

bool Library::is_address(PortalsId id) {
    return id.nid != 0 && id.nid != PTL_NID_ANY && id.pid != PTL_PID_ANY && id.pid < PTL_PID_MAX;
}

// ---- Calls ----

std::optional<Event> Library::perform(const Call& call) {
    using enum Call::Kind;
    const auto unless_done = [&](int result, Event::Kind kind) -> std::optional<Event> {
        if (result == PTL_OK) return std::nullopt;
        return Event{
            .kind = kind, .is_transfer = call.kind != send, .verdict = Verdict::refused, .key = call.key};
    };
    switch (call.kind) {
        case send:
        case push:
        case pull: return unless_done(transmit(call), Event::Kind::failed);
        case expose_source:
        case expose_sink: return unless_done(expose(call), Event::Kind::failed);
        case Call::Kind::release: return Library::release(call.key);
        case Call::Kind::post_buffer: return unless_done(Library::post_buffer(call.key), Event::Kind::broken);
        case enable: return unless_done(PtlPTEnable(handle(), message_portal), Event::Kind::broken);
    }
    return std::nullopt;
}

int Library::post_buffer(std::size_t number) {
    ptl_me_t entry = entry_for({PTL_NID_ANY, PTL_PID_ANY},
                               PTL_ME_OP_PUT | PTL_ME_MANAGE_LOCAL | PTL_ME_EVENT_LINK_DISABLE);
    entry.start = &receive_buffers_[number * receive_buffer_size];
    entry.length = receive_buffer_size;
    entry.min_free = largest_message;
    ptl_handle_me_t unused{};  // It unlinks itself.
    return PtlMEAppend(handle(), message_portal, &entry, PTL_PRIORITY_LIST, tag(Subject::buffer, number),
                       &unused);
}

/// Not PTL_ME_USE_ONCE: unlinking an entry that has just unlinked itself can remove another, by a reused
/// handle.
int Library::expose(const Call& call) {
    ptl_me_t entry =
        entry_for(call.peer, call.kind == Call::Kind::expose_source ? PTL_ME_OP_GET : PTL_ME_OP_PUT);
    describe_memory(entry, bulk(call.key));
    entry.match_bits = call.key;
    ptl_handle_me_t made{};
    const int result = PtlMEAppend(handle(), bulk_portal, &entry, PTL_PRIORITY_LIST,
                                   tag(Subject::transfer, call.key), &made);
    if (result == PTL_OK) bulk(call.key).entry = made;
    return result;
}

int Library::transmit(const Call& call) {
    ptl_handle_md_t memory = message_descriptor_;
    if (call.kind != Call::Kind::send) {
        ptl_md_t description{};
        description.options = PTL_MD_UNORDERED;
        description.eq_handle = handle(Queue::completions);
        description.ct_handle = PTL_CT_NONE;
        describe_memory(description, bulk(call.key));
        if (const int result = PtlMDBind(handle(), &description, &memory); result != PTL_OK) return result;
        bulk(call.key).descriptor = memory;
    }
    const ptl_process_t peer = process_of(call.peer);
    void* const transfer = tag(Subject::transfer, call.key);
    int result = PTL_OK;
    ++unanswered_;
    // Only the ACK tells of a refusal.
    if (call.kind == Call::Kind::send) {
        result = PtlPut(memory, platform::index_of(call.key) * largest_message, call.length, PTL_ACK_REQ,
                        peer, message_portal, 0, 0, tag(Subject::message, call.key), 0);
    } else if (call.kind == Call::Kind::push) {
        result = PtlPut(memory, 0, call.length, PTL_ACK_REQ, peer, bulk_portal, call.cookie, 0, transfer, 0);
    } else {
        result = PtlGet(memory, 0, call.length, peer, bulk_portal, call.cookie, 0, transfer);
    }
    if (result != PTL_OK) --unanswered_;
    return result;
}

Event Library::release(SlotKey key) {
    Bulk& memory = bulk(key);
    if (memory.entry && PtlMEUnlink(*memory.entry) != PTL_IN_USE) memory.entry.reset();
    if (memory.descriptor && PtlMDRelease(*memory.descriptor) != PTL_IN_USE) memory.descriptor.reset();
    const bool is_in_use = memory.entry || memory.descriptor;
    return {.kind = is_in_use ? Event::Kind::in_use : Event::Kind::released, .is_transfer = true, .key = key};
}

// ---- Events ----

std::optional<Event> Library::take_event(Queue queue) {
    ptl_event_t event;
    return translate(PtlEQGet(handle(queue), &event), event);
}

std::optional<Event> Library::await_event(ptl_time_t milliseconds) {
    ptl_event_t event;
    unsigned which = 0;
    // The first queue that has an event wins, so a flood of arrivals must not stand first.
    const std::array queues{handle(Queue::completions), handle(Queue::arrivals)};
    return translate(PtlEQPoll(queues.data(), queues.size(), milliseconds, &event, &which), event);
}

std::optional<Event> Library::translate(int result, const ptl_event_t& event) {
    using enum Event::Kind;
    if (result == PTL_EQ_DROPPED) return Event{.kind = broken};
    if (result != PTL_OK) return std::nullopt;
    // These two set few fields.
    if (event.type == PTL_EVENT_PT_DISABLED) return Event{.kind = flow_stopped};
#ifdef PTL_SOFT
    if (event.type == PTL_SOFT_EVENT_LOST) {
        return Event{.kind = lost,
                     .peer = {event.initiator.phys.nid, event.initiator.phys.pid},
                     .error = static_cast<int>(event.hdr_data)};
    }
#endif
    const auto tagged = std::bit_cast<std::uintptr_t>(event.user_ptr);
    const auto subject = static_cast<Subject>(tagged % subjects);
    Event out{.is_transfer = subject == Subject::transfer,
              .verdict = verdict_of(event.ni_fail_type),
              .key = tagged / subjects};
    const bool is_done = out.verdict == Verdict::done;
    switch (event.type) {
        case PTL_EVENT_SEND: out.kind = is_done ? sent : failed; break;
        case PTL_EVENT_LINK: return Event{is_done ? exposed : failed, out.is_transfer, out.verdict, out.key};
        case PTL_EVENT_AUTO_UNLINK: return Event{.kind = buffer_spent, .key = out.key};
        case PTL_EVENT_ACK:
        case PTL_EVENT_REPLY: out.kind = answered; break;
        case PTL_EVENT_PUT:
        case PTL_EVENT_GET:
            out.kind = subject == Subject::buffer ? arrived : reached;
            out.peer = {event.initiator.phys.nid, event.initiator.phys.pid};
            out.start = static_cast<const std::uint8_t*>(event.start);
            // Or the bytes before it, which may be an earlier transfer's, would pass for data.
            if (out.kind == reached && event.remote_offset != 0) out.verdict = Verdict::refused;
            break;
        default: out.kind = broken;  // Nothing that we ask for gives any other.
    }
    if (out.kind == answered || out.kind == failed) --unanswered_;
    if (is_done && out.kind != sent) out.length = static_cast<std::uint32_t>(event.mlength);
    return out;
}

}  // namespace railyard::ptl4

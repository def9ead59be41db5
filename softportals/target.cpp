// Portals and their entries: matching, and flow control.
#include <algorithm>

#include "softportals/interface.hpp"

namespace railyard::softportals {
namespace {

constexpr unsigned entry_options = PTL_IOVEC | PTL_ME_OP_PUT | PTL_ME_OP_GET | PTL_ME_USE_ONCE |
                                   PTL_ME_NO_TRUNCATE | PTL_ME_MANAGE_LOCAL | PTL_ME_EVENT_LINK_DISABLE;

bool has(const Entry& entry, unsigned option) { return (entry.terms.options & option) != 0; }

std::uint64_t offset_in(const Entry& entry, const Frame& request) {
    return has(entry, PTL_ME_MANAGE_LOCAL) ? entry.next_offset : request.offset;
}

std::uint64_t room_from(const Entry& entry, std::uint64_t offset) {
    return entry.memory.length() - std::min(entry.memory.length(), offset);
}

bool matches(const Entry& entry, const Job& job) {
    const auto [nid, pid] = entry.terms.match_id.phys;
    return (nid == PTL_NID_ANY || nid == job.peer.phys.nid) &&
           (pid == PTL_PID_ANY || pid == job.peer.phys.pid) &&
           ((entry.terms.match_bits ^ job.request.bits) & ~entry.terms.ignore_bits) == 0 &&
           !entry.memory.is_detached() &&
           (!has(entry, PTL_ME_NO_TRUNCATE) ||
            job.request.length <= room_from(entry, offset_in(entry, job.request)));
}

ptl_event_t event_about(ptl_event_kind_t kind, ptl_pt_index_t index, void* user_ptr) {
    ptl_event_t event{};
    event.type = kind;
    event.pt_index = index;
    event.user_ptr = user_ptr;
    return event;
}

}  // namespace

Portal* Interface::find_portal(ptl_pt_index_t index) {
    return index < portal_count && portals_[index].is_allocated ? &portals_[index] : nullptr;
}

int Interface::allocate_portal(unsigned options, Key queue, ptl_pt_index_t wanted, ptl_pt_index_t& index) {
    if ((options & ~PTL_PT_FLOWCTRL) != 0 || (queue != 0 && queues_.find(queue) == nullptr) ||
        (wanted >= portal_count && wanted != PTL_PT_ANY)) {
        return PTL_ARG_INVALID;
    }
    if (options == PTL_PT_FLOWCTRL && queue == 0) return PTL_PT_EQ_NEEDED;
    if (wanted == PTL_PT_ANY) {
        for (wanted = 0; find_portal(wanted) != nullptr;) ++wanted;
        if (wanted == portal_count) return PTL_PT_FULL;
    }
    Portal& portal = portals_[wanted];
    if (portal.is_allocated) return PTL_PT_IN_USE;
    portal.is_allocated = portal.is_enabled = true;
    portal.has_flow_control = options == PTL_PT_FLOWCTRL;
    portal.queue = queue;
    index = wanted;
    return PTL_OK;
}

int Interface::free_portal(ptl_pt_index_t index) {
    Portal* portal = find_portal(index);
    if (portal == nullptr) return PTL_ARG_INVALID;
    if (!portal->entries.empty()) return PTL_PT_IN_USE;
    portal->is_allocated = false;
    return PTL_OK;
}

int Interface::enable(ptl_pt_index_t index) {
    Portal* portal = find_portal(index);
    if (portal == nullptr) return PTL_ARG_INVALID;
    portal->is_enabled = true;
    return PTL_OK;
}

int Interface::append(ptl_pt_index_t index, const ptl_me_t& terms, void* user_ptr, Key& key) {
    Portal* portal = find_portal(index);
    if (portal == nullptr || (terms.options & ~entry_options) != 0 || terms.ct_handle.key != 0 ||
        terms.uid != PTL_UID_ANY) {
        return PTL_ARG_INVALID;
    }
    Entry* entry = entries_.add();
    if (entry == nullptr) return PTL_NO_SPACE;
    if (!entry->memory.assign(terms.start, terms.length, terms.options)) {
        entries_.remove(*entry);
        return PTL_ARG_INVALID;
    }
    entry->terms = terms;
    entry->index = index;
    entry->user_ptr = user_ptr;
    entry->next_offset = 0;
    portal->entries.push_back(*entry);
    key = entry->key;
    if (!has(*entry, PTL_ME_EVENT_LINK_DISABLE))
        tell_target(*portal, event_about(PTL_EVENT_LINK, index, user_ptr));
    return PTL_OK;
}

int Interface::unlink(Key key) {
    Entry* entry = entries_.find(key);
    if (entry == nullptr) return PTL_ARG_INVALID;
    if (entry->memory.users > 0) return PTL_IN_USE;
    platform::leave(*entry);
    entry->memory.clear();
    entries_.remove(*entry);
    return PTL_OK;
}

int Interface::detach_entry(Key key) {
    Entry* entry = entries_.find(key);
    if (entry == nullptr) return PTL_ARG_INVALID;
    entry->memory.detach();
    return PTL_OK;
}

/// For a request that an open portal cannot take.
ptl_ni_fail_t Interface::refuse(Portal& portal, ptl_pt_index_t index) {
    if (!portal.has_flow_control) return PTL_NI_DROPPED;
    portal.is_enabled = false;
    tell_target(portal, event_about(PTL_EVENT_PT_DISABLED, index, nullptr));
    return PTL_NI_PT_DISABLED;
}

void Interface::match(Job& job) {
    job.answer.kind = job.is_put() ? Frame::Kind::ack : Frame::Kind::reply;
    const auto fail = [&](ptl_ni_fail_t why) { job.answer.failure = static_cast<std::uint16_t>(why); };
    Portal* portal = find_portal(job.request.index);
    if (portal == nullptr) return fail(PTL_NI_DROPPED);
    if (!portal->is_enabled) return fail(PTL_NI_PT_DISABLED);

    const EventQueue* queue = queues_.find(portal->queue);
    const bool is_full = portal->has_flow_control && queue != nullptr && !queue->has_room(1);
    const auto found =
        std::ranges::find_if(portal->entries, [&](const Entry& one) { return matches(one, job); });
    if (is_full || found == portal->entries.end()) return fail(refuse(*portal, job.request.index));
    Entry& entry = *found;
    if (!has(entry, job.is_put() ? PTL_ME_OP_PUT : PTL_ME_OP_GET)) return fail(PTL_NI_OP_VIOLATION);

    job.key = entry.key;
    job.memory = &entry.memory;
    job.holds_others_up = has(entry, PTL_ME_MANAGE_LOCAL);
    ++entry.memory.users;
    job.offset = job.answer.offset = offset_in(entry, job.request);
    job.answer.length = std::min(job.request.length, room_from(entry, job.offset));
    entry.next_offset += job.answer.length;
    if (has(entry, PTL_ME_USE_ONCE) ||
        (has(entry, PTL_ME_MANAGE_LOCAL) && room_from(entry, entry.next_offset) < entry.terms.min_free)) {
        platform::leave(entry);
    }
}

void Interface::served(Job& job) {
    if (job.memory == nullptr) return;
    Entry& entry = *entries_.find(job.key);
    const Portal& portal = portals_[entry.index];
    ptl_event_t event =
        event_about(job.is_put() ? PTL_EVENT_PUT : PTL_EVENT_GET, entry.index, entry.user_ptr);
    event.ni_fail_type = static_cast<ptl_ni_fail_t>(job.answer.failure);
    event.mlength = job.answer.length;
    event.remote_offset = job.request.offset;
    event.initiator = job.peer;
    event.match_bits = job.request.bits;
    event.hdr_data = job.request.data;
    event.rlength = job.request.length;
    event.start = entry.memory.address_of(job.offset);
    tell_target(portal, event);

    if (--std::exchange(job.memory, nullptr)->users > 0 || platform::is_listed(entry)) return;
    tell_target(portal, event_about(PTL_EVENT_AUTO_UNLINK, entry.index, entry.user_ptr));
    unlink(entry.key);
}

/// Flow control promises that no event is lost. What it has let in may therefore pass the queue's capacity.
void Interface::tell_target(const Portal& portal, const ptl_event_t& event) {
    EventQueue* queue = queues_.find(portal.queue);
    if (queue == nullptr) return;
    if (portal.has_flow_control) {
        queue->events.push(event);
    } else {
        queue->add(event);
    }
    has_news_ = true;
}

}  // namespace railyard::softportals

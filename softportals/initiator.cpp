// Memory descriptors, and the puts and gets that start from them.
#include "softportals/interface.hpp"

namespace railyard::softportals {

int Interface::bind(const ptl_md_t& description, Key& key) {
    const Key queue = description.eq_handle.key;
    if ((description.options & ~(PTL_IOVEC | PTL_MD_UNORDERED)) != 0 || description.ct_handle.key != 0 ||
        (queue != 0 && queues_.find(queue) == nullptr)) {
        return PTL_ARG_INVALID;
    }
    MemoryDescriptor* descriptor = descriptors_.add();
    if (descriptor == nullptr) return PTL_NO_SPACE;
    if (!descriptor->memory.assign(description.start, description.length, description.options)) {
        descriptors_.remove(*descriptor);
        return PTL_ARG_INVALID;
    }
    descriptor->queue = queue;
    descriptor->is_ordered = (description.options & PTL_MD_UNORDERED) == 0;
    key = descriptor->key;
    return PTL_OK;
}

int Interface::release(Key key) {
    MemoryDescriptor* descriptor = descriptors_.find(key);
    if (descriptor == nullptr) return PTL_ARG_INVALID;
    if (descriptor->memory.users > 0) return PTL_IN_USE;
    descriptor->memory.clear();
    descriptors_.remove(*descriptor);
    return PTL_OK;
}

int Interface::detach_descriptor(Key key) {
    MemoryDescriptor* descriptor = descriptors_.find(key);
    if (descriptor == nullptr) return PTL_ARG_INVALID;
    descriptor->memory.detach();
    return PTL_OK;
}

int Interface::submit(Job job) {
    MemoryDescriptor* descriptor = descriptors_.find(job.key);
    const auto [nid, pid] = job.peer.phys;
    if (descriptor == nullptr || nid == 0 || nid == PTL_NID_ANY || pid >= PTL_PID_MAX) return PTL_ARG_INVALID;
    Memory& memory = descriptor->memory;
    if (memory.is_detached() || job.offset > memory.length() ||
        job.request.length > std::min(memory.length() - job.offset, largest_message)) {
        return PTL_ARG_INVALID;
    }
    job.memory = &memory;
    ++memory.users;
    if (transport_.submit(job, descriptor->is_ordered)) return PTL_OK;
    --memory.users;
    return PTL_NO_SPACE;
}

void Interface::sent(Job& job) {
    --std::exchange(job.memory, nullptr)->users;
    job.answer.length = job.request.length;
    tell_initiator(job, PTL_EVENT_SEND);
}

/// A put that fails before it is sent ends with its SEND event, and has no ACK.
void Interface::answered(Job& job) {
    if (job.memory != nullptr) {
        --std::exchange(job.memory, nullptr)->users;
        tell_initiator(job, job.is_put() ? PTL_EVENT_SEND : PTL_EVENT_REPLY);
    } else if (job.wants_ack) {
        tell_initiator(job, PTL_EVENT_ACK);
    }
}

/// The descriptor may have been released while an ACK was on its way.
void Interface::tell_initiator(const Job& job, ptl_event_kind_t kind) {
    const MemoryDescriptor* descriptor = descriptors_.find(job.key);
    EventQueue* queue = descriptor != nullptr ? queues_.find(descriptor->queue) : nullptr;
    if (queue == nullptr) return;
    ptl_event_t event{};
    event.type = kind;
    event.ni_fail_type = static_cast<ptl_ni_fail_t>(job.answer.failure);
    event.user_ptr = job.user_ptr;
    event.mlength = job.answer.length;
    event.remote_offset = job.answer.offset;
    queue->add(event);
    has_news_ = true;
}

}  // namespace railyard::softportals

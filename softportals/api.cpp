// The C functions. Each finds the interface behind its handle, takes a turn, and passes the call on.
#include <portals4_soft.h>

#include <atomic>
#include <cstdio>
#include <memory>

#include "softportals/interface.hpp"

namespace {

using namespace railyard;
using namespace railyard::softportals;

std::atomic<int> initialisations{0};

int with(ptl_handle_any_t handle, const auto& call) {
    if (handle.interface == nullptr) return PTL_ARG_INVALID;
    Interface& interface = *static_cast<Interface*>(handle.interface);
    const Interface::Turn turn{interface};
    return call(interface);
}

bool is_interface(ptl_handle_any_t handle) { return handle.interface != nullptr && handle.key == 0; }

ptl_ni_limits_t limits() {
    ptl_ni_limits_t fixed{};
    fixed.max_pt_index = Interface::portal_count - 1;
    fixed.max_eqs = fixed.max_mds = fixed.max_entries = fixed.max_list_size = platform::most_slots;
    fixed.max_iovecs = Memory::most_pieces;
    fixed.max_msg_size = fixed.max_waw_ordered_size = largest_message;
    return fixed;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the standard's names.
const ptl_handle_any_t PtlSoftNoHandle{};

int PtlHandleIsEqual(ptl_handle_any_t one, ptl_handle_any_t other) {
    return one.interface == other.interface && one.key == other.key ? 1 : 0;
}

int PtlInit() {
    ++initialisations;
    return PTL_OK;
}

void PtlFini() { --initialisations; }

int PtlNIInit(ptl_interface_t adapter, unsigned int options, ptl_pid_t pid,
              const ptl_ni_limits_t* /*desired*/, ptl_ni_limits_t* actual, ptl_handle_ni_t* ni) {
    if (initialisations <= 0) return PTL_NO_INIT;
    const std::optional<Adapter> found = find_adapter(adapter);
    if (!found || found->nid == 0 || options != (PTL_NI_MATCHING | PTL_NI_PHYSICAL) ||
        (pid >= PTL_PID_MAX && pid != PTL_PID_ANY)) {
        return PTL_ARG_INVALID;
    }
    auto interface = std::make_unique<Interface>();
    if (const int error = interface->open(*found, pid); error != 0) {
        interface.reset();
        errno = error;
        return error == EADDRINUSE ? PTL_PID_IN_USE : PTL_FAIL;
    }
    if (actual != nullptr) *actual = limits();
    *ni = {interface.release(), 0};
    return PTL_OK;
}

int PtlNIFini(ptl_handle_ni_t ni) {
    if (!is_interface(ni)) return PTL_ARG_INVALID;
    const std::unique_ptr<Interface> owner{static_cast<Interface*>(ni.interface)};
    return PTL_OK;
}

int PtlGetPhysId(ptl_handle_ni_t ni, ptl_process_t* id) {
    return with(ni, [&](Interface& interface) {
        *id = interface.transport().self();
        return PTL_OK;
    });
}

// ---- Events ----

int PtlEQAlloc(ptl_handle_ni_t ni, ptl_size_t count, ptl_handle_eq_t* eq) {
    *eq = ni;
    return with(ni, [&](Interface& interface) { return interface.allocate_queue(count, eq->key); });
}

int PtlEQFree(ptl_handle_eq_t eq) {
    return with(eq, [&](Interface& interface) { return interface.free_queue(eq.key); });
}

int PtlEQGet(ptl_handle_eq_t eq, ptl_event_t* event) {
    return with(eq, [&](Interface& interface) { return interface.take_event(eq.key, *event); });
}

int PtlEQPoll(const ptl_handle_eq_t* eqs, unsigned int count, ptl_time_t timeout, ptl_event_t* event,
              unsigned int* which) {
    if (count == 0 || eqs[0].interface == nullptr) return PTL_ARG_INVALID;
    const auto now = std::chrono::steady_clock::now;
    constexpr std::chrono::milliseconds for_ever = std::chrono::years{100};
    const TimePoint deadline =
        now() +
        (timeout == PTL_TIME_FOREVER ? for_ever : std::min(for_ever, std::chrono::milliseconds{timeout}));
    Interface& interface = *static_cast<Interface*>(eqs[0].interface);
    for (Interface::Turn turn{interface};; turn.wait_until(deadline)) {
        for (*which = 0; *which < count; ++*which) {
            if (eqs[*which].interface != &interface) return PTL_ARG_INVALID;
            if (const int result = interface.take_event(eqs[*which].key, *event); result != PTL_EQ_EMPTY) {
                return result;
            }
        }
        if (now() >= deadline) return PTL_EQ_EMPTY;
    }
}

// ---- The initiator ----

int PtlMDBind(ptl_handle_ni_t ni, const ptl_md_t* description, ptl_handle_md_t* md) {
    *md = ni;
    return with(ni, [&](Interface& interface) { return interface.bind(*description, md->key); });
}

int PtlMDRelease(ptl_handle_md_t md) {
    return with(md, [&](Interface& interface) { return interface.release(md.key); });
}

int PtlPut(ptl_handle_md_t md, ptl_size_t local_offset, ptl_size_t length, ptl_ack_req_t ack,
           ptl_process_t target, ptl_pt_index_t index, ptl_match_bits_t bits, ptl_size_t remote_offset,
           void* user_ptr, ptl_hdr_data_t hdr_data) {
    const Job job{.request = {Frame::Kind::put, PTL_NI_OK, index, length, remote_offset, bits, hdr_data},
                  .peer = target,
                  .key = md.key,
                  .offset = local_offset,
                  .user_ptr = user_ptr,
                  .wants_ack = ack == PTL_ACK_REQ};
    return with(md, [&](Interface& interface) { return interface.submit(job); });
}

int PtlGet(ptl_handle_md_t md, ptl_size_t local_offset, ptl_size_t length, ptl_process_t target,
           ptl_pt_index_t index, ptl_match_bits_t bits, ptl_size_t remote_offset, void* user_ptr) {
    const Job job{.request = {Frame::Kind::get, PTL_NI_OK, index, length, remote_offset, bits},
                  .peer = target,
                  .key = md.key,
                  .offset = local_offset,
                  .user_ptr = user_ptr};
    return with(md, [&](Interface& interface) { return interface.submit(job); });
}

// ---- The target ----

int PtlPTAlloc(ptl_handle_ni_t ni, unsigned int options, ptl_handle_eq_t eq, ptl_pt_index_t wanted,
               ptl_pt_index_t* index) {
    return with(
        ni, [&](Interface& interface) { return interface.allocate_portal(options, eq.key, wanted, *index); });
}

int PtlPTFree(ptl_handle_ni_t ni, ptl_pt_index_t index) {
    return with(ni, [&](Interface& interface) { return interface.free_portal(index); });
}

int PtlPTEnable(ptl_handle_ni_t ni, ptl_pt_index_t index) {
    return with(ni, [&](Interface& interface) { return interface.enable(index); });
}

int PtlMEAppend(ptl_handle_ni_t ni, ptl_pt_index_t index, const ptl_me_t* description, ptl_list_t /*list*/,
                void* user_ptr, ptl_handle_me_t* me) {
    *me = ni;
    return with(
        ni, [&](Interface& interface) { return interface.append(index, *description, user_ptr, me->key); });
}

int PtlMEUnlink(ptl_handle_me_t me) {
    return with(me, [&](Interface& interface) { return interface.unlink(me.key); });
}

// ---- Extensions ----

int PtlSoftDeviceName(ptl_interface_t adapter, char name[16]) {
    const std::optional<Adapter> found = find_adapter(adapter);
    if (found) std::snprintf(name, 16, "%s", found->device.c_str());
    return found ? PTL_OK : PTL_ARG_INVALID;
}

int PtlSoftTakeProgress(ptl_handle_ni_t ni, ptl_handle_eq_t eq, int* descriptor) {
    if (!is_interface(ni)) return PTL_ARG_INVALID;
    Interface& interface = *static_cast<Interface*>(ni.interface);
    interface.take_progress(eq.key);
    *descriptor = interface.transport().descriptor();
    return PTL_OK;
}

int PtlSoftProgress(ptl_handle_ni_t ni) {
    return with(ni, [](Interface& interface) {
        interface.transport().progress();
        return PTL_OK;
    });
}

int PtlSoftMDDetach(ptl_handle_md_t md) {
    return with(md, [&](Interface& interface) { return interface.detach_descriptor(md.key); });
}

int PtlSoftMEDetach(ptl_handle_me_t me) {
    return with(me, [&](Interface& interface) { return interface.detach_entry(me.key); });
}

int PtlSoftAbort(ptl_handle_ni_t ni, ptl_process_t peer) {
    return with(ni, [&](Interface& interface) {
        interface.transport().abort(peer);
        return PTL_OK;
    });
}

int PtlSoftFacts(ptl_handle_ni_t ni, ptl_process_t peer, ptl_soft_facts_t* facts) {
    return with(ni, [&](Interface& interface) {
        *facts = interface.transport().facts(peer);
        return PTL_OK;
    });
}
// NOLINTEND(readability-identifier-naming)

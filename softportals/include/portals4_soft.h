/* What the software provider adds to the Portals 4 API. No other library has these. */
#ifndef SOFTPORTALS_PORTALS4_SOFT_H
#define SOFTPORTALS_PORTALS4_SOFT_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C, in the standard's style. */
#include <portals4.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Adapters from 0 on are the Ethernet and InfiniBand devices, in the order of their names. The
 *  loopback counts only if there is no other. This is the adapter of any device, by the device's index. */
#define PTL_SOFT_ADAPTER_OF(device_index) (0x80000000U | (ptl_interface_t)(device_index))

/** The device that an adapter stands for now. PTL_ARG_INVALID if there is none. */
int PtlSoftDeviceName(ptl_interface_t adapter, char name[16]);

/** Ends the interface's own thread, and its locking: calls on it must no longer overlap. From now on only
 *  PtlSoftProgress receives. Call it whenever `*descriptor` is readable.
 *  `eq` gets a PTL_SOFT_EVENT_LOST when the connections with a process break or cannot be made. `initiator`
 *  is that process, and `hdr_data` an errno. It comes before the failures of their operations. */
int PtlSoftTakeProgress(ptl_handle_ni_t ni, ptl_handle_eq_t eq, int* descriptor);
int PtlSoftProgress(ptl_handle_ni_t ni);

/** Lets go of the memory of a descriptor or entry at once. Transfers under way go on with a private copy, and
 *  give their usual events. No new one can start. Release or unlink it as usual. */
int PtlSoftMDDetach(ptl_handle_md_t md);
int PtlSoftMEDetach(ptl_handle_me_t me);

/** Resets the connections with a process. Their operations end with PTL_NI_UNDELIVERABLE. */
int PtlSoftAbort(ptl_handle_ni_t ni, ptl_process_t peer);

typedef struct {
    uint64_t moved_bytes; /**< Confirmed by the far host or received from it, on the present connections. */
    uint64_t silent_ns;   /**< How long the far host has owed a sign. A slow process does not count. */
} ptl_soft_facts_t;

int PtlSoftFacts(ptl_handle_ni_t ni, ptl_process_t peer, ptl_soft_facts_t* facts);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif

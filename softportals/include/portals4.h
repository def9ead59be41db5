/* A part of the Portals 4 API, in software over TCP. It is for development, drills and CI, not production.
 *
 * The names and their meanings are those of the Portals 4.3 specification. The numbers and layouts are this
 * library's own. What is not declared here is not implemented. Two things differ from the specification:
 * each PtlNIInit makes a new interface, so that one process can stand for many; and no user id travels.
 */
#ifndef SOFTPORTALS_PORTALS4_H
#define SOFTPORTALS_PORTALS4_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C, with the standard's names. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** portals4_soft.h has this library's extensions. */
#define PTL_SOFT 1

/* ---- Results ---- */

enum {
    PTL_OK,
    PTL_FAIL,
    PTL_ARG_INVALID,
    PTL_NO_INIT,
    PTL_NO_SPACE,
    PTL_IN_USE,
    PTL_PID_IN_USE,
    PTL_PT_FULL,
    PTL_PT_IN_USE,
    PTL_PT_EQ_NEEDED,
    PTL_EQ_EMPTY,
    PTL_EQ_DROPPED /**< The event is valid, but older ones were lost. */
};

/* ---- Names ---- */

typedef uint64_t ptl_size_t, ptl_match_bits_t, ptl_hdr_data_t;
typedef uint32_t ptl_interface_t, ptl_nid_t, ptl_pid_t, ptl_uid_t, ptl_pt_index_t;
typedef int64_t ptl_time_t; /**< Milliseconds. */

#define PTL_IFACE_DEFAULT 0U
#define PTL_NID_ANY 0xffffffffU
#define PTL_PID_ANY 0xffffffffU
#define PTL_PID_MAX 65536U
#define PTL_UID_ANY 0xffffffffU
#define PTL_PT_ANY 0xffffffffU
#define PTL_TIME_FOREVER (-1)

typedef union {
    struct {
        ptl_nid_t nid; /**< The adapter's IPv4 address. */
        ptl_pid_t pid;
    } phys;
} ptl_process_t;

typedef struct {
    void* interface;
    uint64_t key;
} ptl_handle_any_t, ptl_handle_ni_t, ptl_handle_eq_t, ptl_handle_ct_t, ptl_handle_md_t, ptl_handle_me_t;

extern const ptl_handle_any_t PtlSoftNoHandle;
#define PTL_INVALID_HANDLE PtlSoftNoHandle
#define PTL_EQ_NONE PtlSoftNoHandle
#define PTL_CT_NONE PtlSoftNoHandle

int PtlHandleIsEqual(ptl_handle_any_t one, ptl_handle_any_t other);

/* ---- Interfaces ---- */

#define PTL_NI_MATCHING (1U << 0) /**< Required. */
#define PTL_NI_PHYSICAL (1U << 1) /**< Required. */

typedef struct {
    int max_pt_index, max_eqs, max_cts, max_mds, max_entries, max_list_size, max_iovecs;
    int max_unexpected_headers, max_triggered_ops;
    ptl_size_t max_msg_size, max_atomic_size, max_fetch_atomic_size, max_volatile_size;
    ptl_size_t max_waw_ordered_size, max_war_ordered_size;
    unsigned int features;
} ptl_ni_limits_t;

int PtlInit(void);
void PtlFini(void);
/** The limits are fixed, whatever is desired. After PTL_FAIL, errno has the cause. */
int PtlNIInit(ptl_interface_t adapter, unsigned int options, ptl_pid_t pid, const ptl_ni_limits_t* desired,
              ptl_ni_limits_t* actual, ptl_handle_ni_t* ni);
/** Frees all of the interface's objects. None of its handles may be in use by a call, or be used again. */
int PtlNIFini(ptl_handle_ni_t ni);
int PtlGetPhysId(ptl_handle_ni_t ni, ptl_process_t* id);

/* ---- Events ---- */

typedef enum {
    PTL_EVENT_SEND,
    PTL_EVENT_ACK,
    PTL_EVENT_REPLY,
    PTL_EVENT_PUT,
    PTL_EVENT_GET,
    PTL_EVENT_LINK,
    PTL_EVENT_AUTO_UNLINK,
    PTL_EVENT_PT_DISABLED,
    PTL_SOFT_EVENT_LOST /**< Only after PtlSoftTakeProgress. */
} ptl_event_kind_t;

typedef enum {
    PTL_NI_OK,
    PTL_NI_UNDELIVERABLE,
    PTL_NI_DROPPED,
    PTL_NI_PT_DISABLED,
    PTL_NI_OP_VIOLATION
} ptl_ni_fail_t;

typedef struct {
    ptl_event_kind_t type;
    ptl_ni_fail_t ni_fail_type;
    void* user_ptr;
    ptl_size_t mlength, remote_offset;
    /* Only at the target: */
    ptl_process_t initiator;
    ptl_pt_index_t pt_index;
    ptl_match_bits_t match_bits;
    ptl_hdr_data_t hdr_data;
    ptl_size_t rlength;
    void* start;
} ptl_event_t;

int PtlEQAlloc(ptl_handle_ni_t ni, ptl_size_t count, ptl_handle_eq_t* eq);
int PtlEQFree(ptl_handle_eq_t eq);
int PtlEQGet(ptl_handle_eq_t eq, ptl_event_t* event);
int PtlEQPoll(const ptl_handle_eq_t* eqs, unsigned int count, ptl_time_t timeout, ptl_event_t* event,
              unsigned int* which);

/* ---- Memory ---- */

/** For descriptors and entries: `start` is an array of ptl_iovec_t, and `length` is their number. */
#define PTL_IOVEC (1U << 0)

typedef struct {
    void* iov_base;
    ptl_size_t iov_len;
} ptl_iovec_t;

/* ---- The initiator ---- */

#define PTL_MD_UNORDERED (1U << 1) /**< Here: a second connection, so that bulk holds nothing up. */

typedef struct {
    void* start;
    ptl_size_t length;
    unsigned int options;
    ptl_handle_eq_t eq_handle;
    ptl_handle_ct_t ct_handle; /**< PTL_CT_NONE. */
} ptl_md_t;

typedef enum { PTL_NO_ACK_REQ, PTL_ACK_REQ } ptl_ack_req_t;

int PtlMDBind(ptl_handle_ni_t ni, const ptl_md_t* description, ptl_handle_md_t* md);
/** PTL_IN_USE while a SEND or REPLY event is still to come. */
int PtlMDRelease(ptl_handle_md_t md);
int PtlPut(ptl_handle_md_t md, ptl_size_t local_offset, ptl_size_t length, ptl_ack_req_t ack,
           ptl_process_t target, ptl_pt_index_t index, ptl_match_bits_t bits, ptl_size_t remote_offset,
           void* user_ptr, ptl_hdr_data_t hdr_data);
int PtlGet(ptl_handle_md_t md, ptl_size_t local_offset, ptl_size_t length, ptl_process_t target,
           ptl_pt_index_t index, ptl_match_bits_t bits, ptl_size_t remote_offset, void* user_ptr);

/* ---- The target ---- */

#define PTL_PT_FLOWCTRL (1U << 0)

#define PTL_ME_OP_PUT (1U << 2)
#define PTL_ME_OP_GET (1U << 3)
#define PTL_ME_USE_ONCE (1U << 4)
#define PTL_ME_NO_TRUNCATE (1U << 5)
#define PTL_ME_MANAGE_LOCAL (1U << 6)
#define PTL_ME_EVENT_LINK_DISABLE (1U << 7)

typedef struct {
    void* start;
    ptl_size_t length;
    unsigned int options;
    ptl_process_t match_id;
    ptl_match_bits_t match_bits, ignore_bits;
    ptl_size_t min_free;
    ptl_uid_t uid;             /**< PTL_UID_ANY. */
    ptl_handle_ct_t ct_handle; /**< PTL_CT_NONE. */
} ptl_me_t;

typedef enum { PTL_PRIORITY_LIST } ptl_list_t;

int PtlPTAlloc(ptl_handle_ni_t ni, unsigned int options, ptl_handle_eq_t eq, ptl_pt_index_t wanted,
               ptl_pt_index_t* index);
int PtlPTFree(ptl_handle_ni_t ni, ptl_pt_index_t index);
int PtlPTEnable(ptl_handle_ni_t ni, ptl_pt_index_t index);
int PtlMEAppend(ptl_handle_ni_t ni, ptl_pt_index_t index, const ptl_me_t* description, ptl_list_t list,
                void* user_ptr, ptl_handle_me_t* me);
/** PTL_IN_USE, with no effect, during a transfer. */
int PtlMEUnlink(ptl_handle_me_t me);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif

/* The C API. It is the C++ API in C's terms, over the same engine; docs/c-api.md has the guide.
 *
 * Errors.   A call that can fail gives a railyard_status, and leaves its results alone if it does fail.
 *           railyard_last_error() then has the words. No exception leaves any call.
 * Structs.  Set `size` to the struct's sizeof, and zero what you do not use: zero is always the default.
 *           Such structs only grow at their end, so a program keeps working with later libraries.
 * Pointers. A call keeps none of them, but for a buffer's memory and a callback's context.
 * Threads.  Any thread may make any call, and so may an event handler, except where noted. Nothing may use
 *           a handle once the call that frees it has begun. Freeing NULL does nothing.
 * Time.     Nanoseconds. A timeout of 0 is the default for an operation, a ping or a stream. The two calls
 *           that wait for what may never come, railyard_endpoint_wait and railyard_listener_accept, have no
 *           default: with 0 they only look.
 */
#ifndef RAILYARD_RAILYARD_H
#define RAILYARD_RAILYARD_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define RAILYARD_FOREVER INT64_MAX
#define RAILYARD_UNLIMITED UINT64_MAX
/** The node picks a free PID, which needs no root. */
#define RAILYARD_PID_AUTO UINT32_MAX
/** Portals 50 to 63 are reserved for Railyard's own services, such as streams. Nothing refuses a program that
 *  uses one, but the two may then take each other's messages. */
#define RAILYARD_FIRST_RESERVED_PORTAL 50

/** Later versions may add to this, and to every other enum. */
typedef enum railyard_status {
    RAILYARD_OK = 0,
    RAILYARD_INVALID_ARGUMENT = 1,
    RAILYARD_BAD_CONFIG = 2,
    RAILYARD_NOT_PERMITTED = 3,
    RAILYARD_ADDRESS_IN_USE = 4,
    RAILYARD_NO_RESOURCES = 5, /**< Memory, among others. */
    RAILYARD_SYSTEM = 6,       /**< A call to the operating system or to a driver failed. */
    RAILYARD_QUEUE_FULL = 7,   /**< Too much is waiting. Try again after an event. */
    RAILYARD_TIMED_OUT = 8,
    RAILYARD_CANCELLED = 9,
    RAILYARD_SHUT_DOWN = 10,
    RAILYARD_NO_ROUTE = 11,     /**< The peer is on none of this node's nets. */
    RAILYARD_PEER_REFUSED = 12, /**< Nobody listens at any of the peer's NIDs. */
    RAILYARD_PEER_RESTARTED = 13,
    RAILYARD_PEER_GONE = 14,
    RAILYARD_NO_MATCH = 15,    /**< The target has no buffer for it. */
    RAILYARD_TOO_BIG = 16,     /**< It does not fit the buffer that matched. */
    RAILYARD_BUFFER_GONE = 17, /**< The target withdrew its buffer in mid-transfer. */
    RAILYARD_ABANDONED = 18,   /**< The initiator gave up in mid-transfer, or its link broke. */
    RAILYARD_NOT_SUPPORTED = 19,
    RAILYARD_PROTOCOL = 20
} railyard_status;

/** Such as "0.1.0": that of the library which is running. */
const char* railyard_version(void);
/** A few words on a status, such as "the deadline passed". Static. */
const char* railyard_describe(railyard_status status);
/** The place, cause and cure of this thread's latest failed call. It lasts until the next one. */
const char* railyard_last_error(void);

/* ---- Nodes ---- */

typedef struct railyard_node railyard_node;

/** A node, by any one of its NIDs. From railyard_node_add_peer, or from an event. */
typedef struct railyard_peer {
    uint8_t nid[20]; /**< In LNet's large form. */
    uint32_t pid;
    uint64_t incarnation; /**< 0: whichever runs now. Otherwise it never means a restarted successor. */
} railyard_peer;

typedef enum railyard_log_level {
    RAILYARD_LOG_DEBUG = 0,
    RAILYARD_LOG_INFO = 1,
    RAILYARD_LOG_WARNING = 2,
    RAILYARD_LOG_ERROR = 3
} railyard_log_level;

enum {
    /** No thread is started: the node runs in railyard_node_progress, and in any call that waits. */
    RAILYARD_NODE_DRIVEN_BY_CALLER = 1U << 0
};

typedef struct railyard_node_options {
    size_t size;
    /* Give exactly one of these three. */
    const char* networks;    /**< LNet's own syntax: "tcp(eth0,eth1)". */
    const char* config_file; /**< The path of a TOML file. */
    const char* config_text; /**< TOML. */
    uint32_t pid;            /**< In place of the config's: a port, or RAILYARD_PID_AUTO. */
    uint32_t flags;          /**< RAILYARD_NODE_... */
    /** Searched before RAILYARD_PLUGIN_PATH and the installed plugins. */
    const char* plugin_folder;
    /** Runs on the node's loop, so it must not block or call the node. `text` has no zero at its end. */
    void (*log)(railyard_log_level level, const char* text, size_t length, void* context);
    void* log_context;
} railyard_node_options;

/** Loads the plugins and starts the interfaces. On return the node listens. */
railyard_status railyard_node_start(const railyard_node_options* options, railyard_node** node);
/** Ends all work and all waits with RAILYARD_SHUT_DOWN, and tells the peers. The handles stay valid. */
void railyard_node_stop(railyard_node* node);
/** Stops it too. Close its streams and listeners first; other handles may outlive it. Not from a handler. */
void railyard_node_free(railyard_node* node);

/** What another node needs to dial this one: "[PID-]NID[,NID...]". Give the text to free(). */
railyard_status railyard_node_address(railyard_node* node, char** text);
/** Says that the NIDs of `address` are one node. Sends nothing. From a handler, use no host names. */
railyard_status railyard_node_add_peer(railyard_node* node, const char* address, railyard_peer* peer);
/** "[PID-]NID". Give the text to free(). */
railyard_status railyard_node_peer_name(railyard_node* node, const railyard_peer* peer, char** text);
/** Waits for the peer's answer. `address`, unless NULL, gets all its NIDs, for free(). Not from a handler.
 *  A `timeout_ns` of 0 is the node's, as for an operation. */
railyard_status railyard_node_ping(railyard_node* node, const railyard_peer* peer, int64_t timeout_ns,
                                   char** address);
/** On a lazy portal, a PUT that matches nothing waits for a buffer instead of failing. */
railyard_status railyard_node_set_lazy(railyard_node* node, uint32_t portal, int lazy);
/** The nets, peers, paths and counters, with the keys of the command's --json. Give the text to free(). */
railyard_status railyard_node_status(railyard_node* node, char** json);
/** Lets `railyard why`, `top` and the like manage it. With a NULL path they find it by themselves.
 *  Once for a node, and not from a handler. */
railyard_status railyard_node_serve_control(railyard_node* node, const char* path);
/** Serves Prometheus' metrics at "PORT", on loopback, or at "ADDRESS:PORT". The same rules hold. */
railyard_status railyard_node_serve_metrics(railyard_node* node, const char* where);

/* With RAILYARD_NODE_DRIVEN_BY_CALLER: make progress, then sleep until the descriptor is readable or the
 * time is up. */

/** One turn of the loop, which runs the handlers and never waits. 1 if anything happened, else 0. */
int railyard_node_progress(railyard_node* node);
int railyard_node_descriptor(railyard_node* node);
/** How long you may sleep: 0 to RAILYARD_FOREVER. Ask just before each sleep: it arms the descriptor. */
int64_t railyard_node_prepare_to_sleep(railyard_node* node);

/* ---- Memory ---- */

typedef struct railyard_region railyard_region;

/** Registers memory with every rail, so that no transfer has to. */
railyard_status railyard_region_register(railyard_node* node, void* start, size_t length,
                                         railyard_region** region);
/** The registration ends now, or with the last operation or posted buffer that uses it. */
void railyard_region_free(railyard_region* region);

typedef struct railyard_buffer {
    void* start; /**< What is sent is only read. */
    size_t length;
    const railyard_region* region;      /**< The one that it lies in, if any. */
    const struct railyard_buffer* next; /**< Scatter-gather: what follows it. */
} railyard_buffer;

/* ---- Counters ---- */

/** Counts the endings of the operations, and the uses of the posted buffers, that name it. */
typedef struct railyard_counter railyard_counter;

railyard_status railyard_counter_make(railyard_node* node, railyard_counter** counter);
/** Work that names it is not affected. */
void railyard_counter_free(railyard_counter* counter);
uint64_t railyard_counter_successes(const railyard_counter* counter);
uint64_t railyard_counter_failures(const railyard_counter* counter);
railyard_status railyard_counter_add(railyard_counter* counter, uint64_t successes);

/** Holds an operation back until a counter has that many successes. Its deadline runs meanwhile. */
typedef struct railyard_trigger {
    const railyard_counter* counter;
    uint64_t threshold;
} railyard_trigger;

/* ---- Events ---- */

/** Names an operation or a posted buffer within its endpoint. Never 0, and never reused. */
typedef uint64_t railyard_ticket;

/** A word for atomics. Use the member of its type. */
typedef union railyard_value {
    uint64_t u64;
    int64_t i64;
    uint32_t u32;
    int32_t i32;
    double f64;
} railyard_value;

typedef enum railyard_event_kind {
    RAILYARD_PUT_DONE = 0,
    RAILYARD_GET_DONE = 1,
    RAILYARD_ALARM = 2,
    RAILYARD_PUT_RECEIVED = 3, /**< A peer has written a range of a posted buffer. */
    RAILYARD_GET_SERVED = 4,   /**< A peer has finished reading one. */
    RAILYARD_UNLINKED = 5,     /**< A posted buffer is used up, or was cancelled. */
    RAILYARD_PEER_ENDED = 6,   /**< That incarnation of a peer is over. Every endpoint is told. */
    RAILYARD_ATOMIC_DONE = 7,
    RAILYARD_ATOMIC_RECEIVED = 8
} railyard_event_kind;

typedef enum railyard_outcome {
    RAILYARD_DONE = 0,            /**< Carried out, once. */
    RAILYARD_NOT_CARRIED_OUT = 1, /**< It had no effect at the target and never will. */
    RAILYARD_UNKNOWN = 2          /**< It may have been carried out, in whole or in part, or may yet be. */
} railyard_outcome;

typedef struct railyard_event {
    size_t size; /**< For a wait, set it first. It comes back as the size of what was filled in. */
    railyard_event_kind kind;
    railyard_outcome outcome;
    railyard_status error; /**< Why the outcome is not RAILYARD_DONE, or why the peer ended. */
    uint16_t portal;
    uint16_t is_final; /**< Nothing more follows for this ticket, and its memory is yours again. */
    railyard_ticket ticket;
    uint64_t user;      /**< The word given with the operation or the posted buffer. */
    railyard_peer peer; /**< The other end. Answer to this. */
    uint64_t match_bits;
    uint64_t header_data;
    uint64_t offset; /**< Where the range starts in the posted buffer; at the initiator, as it was asked. */
    uint64_t length; /**< Bytes moved: less than `requested` if the target truncated. */
    uint64_t requested;
    railyard_value old_value; /**< What the word held just before an atomic that is done. */
} railyard_event;

/* ---- Endpoints ---- */

/** Owns operations and posted buffers, and gets their events. */
typedef struct railyard_endpoint railyard_endpoint;

typedef struct railyard_endpoint_options {
    size_t size;
    /** Runs on the node's loop, so it must not block. It may submit. Without it, events wait in a queue. */
    void (*handler)(const railyard_event* event, void* context);
    void* handler_context;
    uint32_t max_pending; /**< Tickets whose final event has not been taken. By default, 16384. */
    uint32_t max_events;  /**< Events that wait in the queue. By default, 16384. */
} railyard_endpoint_options;

/** `options` may be NULL. */
railyard_status railyard_endpoint_open(railyard_node* node, const railyard_endpoint_options* options,
                                       railyard_endpoint** endpoint);
/** Cancels everything, and frees it once all memory is yours again. Its handler gets the final events first,
 *  and may still use it meanwhile; called from any handler, it drops them instead. */
void railyard_endpoint_close(railyard_endpoint* endpoint);

/** Takes the next event; a timeout of 0 only looks. Without one it gives RAILYARD_TIMED_OUT, or
 *  RAILYARD_SHUT_DOWN if the node has stopped, whatever the timeout, or if a handler would have to wait. */
railyard_status railyard_endpoint_wait(railyard_endpoint* endpoint, int64_t timeout_ns,
                                       railyard_event* event);
/** For epoll: readable while an event is waiting. Do not read or close it. */
railyard_status railyard_endpoint_descriptor(railyard_endpoint* endpoint, int* descriptor);

/* ---- Operations ----
 *
 * Submitting never blocks. After RAILYARD_OK exactly one final event follows, and until then the memory
 * belongs to the node. `ticket` may be NULL. A `timeout_ns` of 0 is the node's.
 * Portals are 1 to 63, of which a program should use those below RAILYARD_FIRST_RESERVED_PORTAL.
 */

enum {
    /** It and its answer pass the normal work that waits. For up to 3976 bytes. */
    RAILYARD_URGENT = 1U << 0,
    /** For a PUT to a kernel peer: ask for no ACK, and count as done once sent. No effect on others. */
    RAILYARD_UNACKNOWLEDGED = 1U << 1
};

/** Writes `data` into a buffer that the peer has posted. */
typedef struct railyard_put {
    size_t size;
    railyard_peer to;
    uint32_t portal;
    uint32_t flags; /**< RAILYARD_URGENT, RAILYARD_UNACKNOWLEDGED */
    uint64_t match_bits;
    railyard_buffer data;
    uint64_t offset;      /**< Into the target's buffer, if that lets the initiator choose. */
    uint64_t header_data; /**< Shown in the target's event. */
    int64_t timeout_ns;
    const railyard_counter* counter; /**< Counts its ending. */
    railyard_trigger trigger;
    uint64_t user;
} railyard_put;

/** Reads from a buffer that the peer has posted. */
typedef struct railyard_get {
    size_t size;
    railyard_peer from;
    uint32_t portal;
    uint32_t flags; /**< RAILYARD_URGENT */
    uint64_t match_bits;
    railyard_buffer into;
    uint64_t offset;
    int64_t timeout_ns;
    const railyard_counter* counter;
    railyard_trigger trigger;
    uint64_t user;
} railyard_get;

typedef enum railyard_atomic_op {
    RAILYARD_SUM = 1,
    RAILYARD_SWAP = 2,
    RAILYARD_COMPARE_AND_SWAP = 3,
    RAILYARD_BIT_AND = 4,
    RAILYARD_BIT_OR = 5,
    RAILYARD_BIT_XOR = 6,
    RAILYARD_READ = 7,
    RAILYARD_MIN = 8,
    RAILYARD_MAX = 9,
    RAILYARD_PRODUCT = 10
} railyard_atomic_op;

typedef enum railyard_atomic_type {
    RAILYARD_I32 = 1,
    RAILYARD_U32 = 2,
    RAILYARD_I64 = 3,
    RAILYARD_U64 = 4,
    RAILYARD_F64 = 5
} railyard_atomic_type;

/** Updates one word of a buffer that a Railyard peer has posted for atomics. Its event has the old value. */
typedef struct railyard_atomic {
    size_t size;
    railyard_peer to;
    uint32_t portal;
    uint32_t flags; /**< RAILYARD_URGENT */
    uint64_t match_bits;
    uint64_t offset; /**< Of the word: a multiple of its size. */
    uint32_t op;     /**< A railyard_atomic_op. It has no default, nor has the type. */
    uint32_t type;   /**< A railyard_atomic_type. */
    railyard_value operand;
    railyard_value compare;
    railyard_buffer operand_from; /**< With a trigger: a word to read at the start, in place of `operand`. */
    uint64_t header_data;
    int64_t timeout_ns;
    const railyard_counter* counter;
    railyard_trigger trigger;
    uint64_t user;
} railyard_atomic;

enum {
    RAILYARD_POST_PUT = 1U << 0, /**< These three say what peers may do. With none, they may put. */
    RAILYARD_POST_GET = 1U << 1,
    RAILYARD_POST_ATOMIC = 1U << 2,
    RAILYARD_POST_AT_ITS_OFFSET = 1U << 3, /**< The initiator chooses the place. Otherwise uses append. */
    RAILYARD_POST_TRUNCATE = 1U << 4,      /**< Shorten what does not fit, instead of refusing it. */
    RAILYARD_POST_AT_FRONT = 1U << 5,      /**< Match before the buffers that are posted already. */
    RAILYARD_POST_QUIET = 1U << 6          /**< No event for a use that succeeds. */
};

/** Offers memory to peers. An operation goes to the first buffer on its portal that allows it, and whose
 *  match bits equal its own outside `ignore_bits`. */
typedef struct railyard_post {
    size_t size;
    uint32_t portal;
    uint32_t flags; /**< RAILYARD_POST_... */
    uint64_t match_bits;
    uint64_t ignore_bits;
    const railyard_peer* from; /**< Only this peer. By default, anybody. */
    railyard_buffer memory;
    uint64_t uses;     /**< Operations until it is used up, or RAILYARD_UNLIMITED. By default, one. */
    uint64_t max_size; /**< The most that one operation gets. It is used up once less than that is left. */
    const railyard_counter* counter; /**< Counts each use, as it ends. */
    uint64_t user;
} railyard_post;

railyard_status railyard_endpoint_put(railyard_endpoint* endpoint, const railyard_put* put,
                                      railyard_ticket* ticket);
railyard_status railyard_endpoint_get(railyard_endpoint* endpoint, const railyard_get* get,
                                      railyard_ticket* ticket);
railyard_status railyard_endpoint_atomic(railyard_endpoint* endpoint, const railyard_atomic* atomic,
                                         railyard_ticket* ticket);
railyard_status railyard_endpoint_post(railyard_endpoint* endpoint, const railyard_post* post,
                                       railyard_ticket* ticket);
/** An event after `delay_ns`. With a trigger, an event once that fires, or a failed one after the delay. */
railyard_status railyard_endpoint_alarm(railyard_endpoint* endpoint, int64_t delay_ns,
                                        const railyard_trigger* trigger, uint64_t user,
                                        railyard_ticket* ticket);
/** Brings the final event about soon, without the peer's help. Harmless if it has come already. */
railyard_status railyard_endpoint_cancel(railyard_endpoint* endpoint, railyard_ticket ticket);

/* ---- Streams ----
 *
 * Ordered, reliable, duplex bytes over all rails, for a node with its own thread. One thread may read while
 * another writes. No event handler may use a stream or a listener. A stream's failure is final.
 */

typedef struct railyard_stream railyard_stream;
typedef struct railyard_listener railyard_listener;

typedef struct railyard_stream_options {
    size_t size;
    uint32_t service;   /**< 0 to 65535. Tells the listeners of one node apart. */
    uint32_t backlog;   /**< Streams that may wait to be accepted. By default, 16. */
    int64_t timeout_ns; /**< The outage that a stream sits out. By default, 60 s. */
    /** How long to wait for a peer or a listener to start. 0 is the default, 5 s: give 1 not to wait. */
    int64_t patience_ns;
    uint64_t window; /**< Memory each way: a power of two from 64 KiB to 1 GiB. By default, 32 MiB. */
} railyard_stream_options;

/** `options` may be NULL, here and for railyard_stream_connect. */
railyard_status railyard_listener_open(railyard_node* node, const railyard_stream_options* options,
                                       railyard_listener** listener);
railyard_status railyard_listener_accept(railyard_listener* listener, int64_t timeout_ns,
                                         railyard_stream** stream);
/** For epoll: readable while accepting would not wait. Do not read or close it. */
int railyard_listener_descriptor(railyard_listener* listener);
/** Aborts the streams in its backlog, and frees it. */
void railyard_listener_close(railyard_listener* listener);

railyard_status railyard_stream_connect(railyard_node* node, const railyard_peer* peer,
                                        const railyard_stream_options* options, railyard_stream** stream);
/** Waits for at least one byte. A count of 0 means that the peer has finished. */
railyard_status railyard_stream_read(railyard_stream* stream, void* into, size_t room, size_t* count);
/** Takes all of it, waiting for room as needed. */
railyard_status railyard_stream_write(railyard_stream* stream, const void* data, size_t length);
/** Half-close: says that nothing more will be written. Does not wait. */
railyard_status railyard_stream_finish(railyard_stream* stream);
/** Fails both ends and ends their waits. The peer is given the reason. */
railyard_status railyard_stream_abort(railyard_stream* stream, const char* reason);
railyard_status railyard_stream_peer(railyard_stream* stream, railyard_peer* peer);
/** Finishes, and waits until all that was written has reached the peer. Frees it, whatever the result. */
railyard_status railyard_stream_close(railyard_stream* stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif

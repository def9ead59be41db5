/* The plugin ABI: all that passes between the engine and a network driver (LND).
 *
 * A plugin is a shared object that exports one symbol, ry_lnd_entry. The engine starts one interface
 * (ry_ni) for each name in a net's `interfaces`. A *link* is an interface's way to one next hop; it may be
 * no connection, one, or several.
 *
 * Context.  All calls on one interface, in both directions, belong to the node's loop and never overlap.
 *           None may block, except startup, shutdown and register_memory. A plugin calls parse, finalize and
 *           notify only from its own poll; the only calls that the engine makes from inside them are recv and
 *           RY_CTL_VOUCH, from parse. A plugin may have threads, which hand their results to poll.
 * State.    A process may hold many nodes, on many threads: keep no state outside ry_ni.
 * Growth.   A struct that starts with `size` only ever grows at its end, and whoever allocates it sets
 *           `size`. Ignore flags and notes that you do not know; answer RY_UNSUPPORTED to such commands.
 * Wrappers. A plugin may stand between the engine and another's driver, as its ry_host. See ry_lnd.claim.
 * Failure.  If memory runs out, std::bad_alloc unwinds from a call of the host. The next call is shutdown.
 *           So keep unwind tables, and hold no lock across such a call.
 * Time.     Nanoseconds on the node's clock, which poll passes in. A plugin needs no clock of its own.
 */
#ifndef RAILYARD_LND_H
#define RAILYARD_LND_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RY_LND_ABI 1U
/** The largest payload of one message. The engine slices what is larger. */
#define RY_MTU_BYTES 1048576U
/** A payload up to this size travels with its header, and is given to parse whole. */
#define RY_INLINE_BYTES 3976U
/** The most segments that one message's buffer touches: 1 MiB of pages, not aligned. */
#define RY_MAX_SEGMENTS 257U
/** The PID of every kernel node. It stands for the net's standard port. */
#define RY_LUSTRE_PID 12345U
#define RY_NEVER INT64_MAX

typedef enum ry_status {
    RY_OK = 0,
    RY_UNSUPPORTED = 1,
    RY_BAD_CONFIG = 2, /**< The settings are wrong for this host. */
    RY_NOT_PERMITTED = 3,
    RY_IN_USE = 4, /**< The address or port belongs to somebody else. */
    RY_NO_RESOURCES = 5,
    RY_FAILED = 6
} ry_status;

/** Why a call failed, for a person. The engine adds the place. Both texts end with a zero byte. */
typedef struct ry_error {
    char cause[512];
    char cure[512];
} ry_error;

/* ---- Names and headers ---- */

/** A NID in LNet's large form, byte for byte. Equality covers all 20 bytes. */
typedef struct ry_nid {
    uint8_t extra_bytes; /**< The address's length less 4: 0 for IPv4 or a number, 12 for IPv6. */
    uint8_t type;
    uint8_t net_number[2]; /**< Big-endian. */
    uint8_t address[16];   /**< Network order; unused bytes are zero. */
} ry_nid;

typedef struct ry_process {
    ry_nid nid;
    uint32_t pid;
} ry_process;

enum { RY_ACK = 0, RY_PUT = 1, RY_GET = 2, RY_REPLY = 3 };

/** The LNet header, with its numbers in host order. */
typedef struct ry_header {
    ry_process dest;
    ry_process src;
    uint32_t type;
    uint32_t payload_length;
    uint8_t command[40]; /**< As on the wire. Carry it unchanged. */
} ry_header;

/* ---- Memory ---- */

enum { RY_MEMORY_HOST = 0 };

/** Memory that the user registered once, for all interfaces. */
typedef struct ry_region {
    uint32_t size;
    uint32_t index; /**< Small, and unique among live regions: use it to find your own keys. */
    uint32_t kind;  /**< RY_MEMORY_... */
    void* base;
    uint64_t length;
} ry_region;

typedef struct ry_segment {
    void* base;
    uint64_t length;         /**< Never 0. */
    const ry_region* region; /**< Holds the whole segment; NULL for memory that is not registered. */
} ry_segment;

/** `length` bytes, from `offset` bytes into segments[0] on through the following segments. */
typedef struct ry_buffer {
    const ry_segment* segments;
    uint64_t offset; /**< Less than segments[0].length, unless `length` is 0. */
    uint32_t length;
} ry_buffer;

/* ---- Messages ---- */

enum {
    /** Pass queued messages, and use the transport's priority class if it has one. */
    RY_MSG_PRIORITY = 1U << 0
};

/** One use of a buffer by a plugin. It and its memory are the plugin's from send or recv until finalize. */
typedef struct ry_msg {
    uint32_t flags;
    ry_header header;    /**< What to send. Not set in recv. */
    ry_buffer buffer;    /**< The payload's source or sink. For a GET to send: where its reply belongs. */
    uint64_t scratch[8]; /**< For the plugin, so that it can queue a message without allocating. */
} ry_msg;

typedef enum ry_outcome {
    RY_DONE = 0,            /**< Sent, even if refused or lost afterwards; or received whole. */
    RY_FETCHED = 1,         /**< A GET whose reply was placed in its buffer, with no REPLY header. */
    RY_NEVER_LEFT = 2,      /**< The next hop cannot have seen it. */
    RY_MAY_HAVE_ARRIVED = 3 /**< Any other failure; in recv, the buffer may be partly written. */
} ry_outcome;

enum {
    RY_LINK_EXTENDED = 1U << 0, /**< The next hop is known to be a Railyard node, not a kernel. */
    RY_LINK_NO_DIAL = 1U << 1,  /**< Use only what the next hop has opened; with none, RY_NEVER_LEFT. */
    RY_LINK_GATEWAY = 1U << 2   /**< The next hop will forward these messages: no GET is a fetch. */
};

typedef struct ry_link {
    ry_process peer;
    uint32_t flags;
} ry_link;

enum {
    /** A GET that wants its data with no REPLY header. The buffer given to recv is then the source. */
    RY_ARRIVAL_FETCH = 1U << 0
};

typedef struct ry_arrival {
    uint32_t size;
    uint32_t flags;
    ry_process from; /**< The last hop. */
    ry_header header;
    /** The whole payload if it is at hand, valid during parse; else NULL. See RY_INLINE_BYTES. */
    const void* payload;
    uint64_t token; /**< The plugin's own, given back in recv. */
} ry_arrival;

typedef enum ry_verdict {
    RY_CONSUMED = 0, /**< No recv follows. Skip the payload, or refuse the fetch. */
    RY_WANTED = 1,   /**< One recv follows: it has come already, or comes later. Keep the message. */
    RY_FATAL = 2     /**< The sender broke the protocol. Close the connection. */
} ry_verdict;

/* ---- Evidence ---- */

typedef enum ry_note_kind {
    RY_NOTE_INTERFACE = 0, /**< What describe gives has changed. `peer` is unused. */
    RY_NOTE_CLOSED = 1,    /**< The link broke or could not be made; sent messages may be lost. */
    RY_NOTE_REFUSED = 2,   /**< The same, because the peer's host answered that nobody listens. */
    RY_NOTE_ERRORS = 3,    /**< The link still stands, but its error counters passed their threshold. */
    RY_NOTE_ROOM = 4,      /**< send, which took less than it was given, may take more now. */
    RY_NOTE_IDLE = 5 /**< Both ends agreed to close the link. Nothing was lost, and send opens it again. */
} ry_note_kind;

typedef enum ry_side { RY_SIDE_UNKNOWN = 0, RY_SIDE_LOCAL = 1, RY_SIDE_REMOTE = 2 } ry_side;

typedef struct ry_note {
    uint32_t size;
    ry_note_kind kind;
    ry_side side; /**< Whose fault it is. */
    ry_process peer;
    const char* cause; /**< A few words for a person, valid during the call; or NULL. */
} ry_note;

typedef enum ry_ni_state {
    RY_NI_ABSENT = 0, /**< The host has no such device now. */
    RY_NI_NO_ADDRESS = 1,
    RY_NI_DOWN = 2, /**< It has its NID, but no carrier. */
    RY_NI_UP = 3
} ry_ni_state;

enum {
    /** Every link is encrypted, and its far end has proved that it may use the NID in ry_arrival.from. This
     *  holds in every state, from startup to shutdown. See also RY_CTL_VOUCH. */
    RY_NI_ENCRYPTED = 1U << 0
};

typedef struct ry_ni_info {
    uint32_t size;
    ry_ni_state state;
    ry_nid nid;               /**< In RY_NI_DOWN and RY_NI_UP. */
    uint32_t pid;             /**< As given to startup, or the one that it picked. */
    uint32_t prefix_bits;     /**< Of the subnet; 0 if the net has none. */
    int32_t numa_node;        /**< -1 if unknown. */
    uint64_t bits_per_second; /**< 0 if unknown. */
    uint64_t fence_ns;        /**< The longest that a fence takes; 0 if the next poll ends it. */
    /** Messages that the engine lets the plugin hold: in all, and for one next hop. 0 is no limit. */
    uint32_t credits, peer_credits;
    /** The same, for links with RY_LINK_EXTENDED. */
    uint32_t extended_credits, extended_peer_credits;
    uint32_t flags; /**< RY_NI_ENCRYPTED. */
} ry_ni_info;

typedef struct ry_link_facts {
    uint32_t size;
    /** Bytes that the far host has confirmed or sent. It rises while a long message is under way, and may
     *  start again from 0 with a new connection. */
    uint64_t moved_bytes;
    /** How long some part of the link has waited for the far *host*, to connect or to confirm bytes, with
     *  no sign from it. 0 if nothing is awaited, or the host answers and only its process is slow.
     *  RY_NEVER if the plugin cannot tell; the engine then goes by its own probes. */
    uint64_t silent_ns;
    uint64_t round_trip_ns; /**< 0 if unknown. */
} ry_link_facts;

/* ---- Settings ---- */

typedef enum ry_value_type {
    RY_INTEGER = 0,
    RY_BOOLEAN = 1,
    RY_TEXT = 2,
    RY_NAMES = 3 /**< Only in a ry_table: a list of names, given as one text with commas between them. */
} ry_value_type;

/** A key of a net's `tunables`. The engine refuses other keys, other types and values out of range. */
typedef struct ry_tunable {
    const char* name;
    ry_value_type type;
    int64_t default_number, least, most; /**< Integers; a boolean is 0 or 1. */
    const char* default_text;
    const char* choices; /**< Texts: the allowed ones, separated by '|'; NULL for any. */
    const char* help;
} ry_tunable;

typedef struct ry_setting {
    int64_t number;
    const char* text;
    uint32_t is_set;  /**< The user wrote it; otherwise it is the default. */
    const char* note; /**< From tune: why it changed or has no effect. Static text, or NULL. */
} ry_setting;

/** A top-level table of the config, written [[name]] once for each interface that it is about. Besides
 * `keys`, an entry has `name`: that interface, as a net lists it. */
typedef struct ry_table {
    uint32_t size;
    const char* name;
    const ry_tunable* keys;
    uint32_t key_count;

    /** Judge an entry, whose values have their types and ranges, one for each key.
     *  Context: any thread, with no interface and no hardware. Optional.
     *  @retval RY_OK; RY_BAD_CONFIG with `error` filled in. */
    ry_status (*check)(const char* name, const ry_setting* entry, ry_error* error);
} ry_table;

typedef enum ry_address_form { RY_ADDRESS_IP = 0, RY_ADDRESS_NUMBER = 1 } ry_address_form;

typedef struct ry_net_type {
    const char* name; /**< Lower-case letters and digits, ending in a letter: "tcp". */
    uint8_t type;     /**< Lustre's number if it has assigned one; otherwise pick from 128 to 254. */
    ry_address_form address_form;
} ry_net_type;

enum { RY_START_DIAL_ONLY = 1U << 0 /**< Do not listen. */ };

/** Valid during startup only. */
typedef struct ry_start {
    uint32_t size;
    uint32_t flags;
    const char* interface_name; /**< As the user wrote it; empty if the net names none: pick one. */
    uint8_t net_type;
    uint16_t net_number;
    uint32_t pid;               /**< 0: pick a free one. The node's other interfaces then get that. */
    uint64_t random;            /**< Fresh bits, for incarnations and jitter. */
    const ry_setting* settings; /**< One for each tunable, in their order, after tune. */
} ry_start;

/* ---- What the engine offers ---- */

enum { RY_READABLE = 1U << 0, RY_WRITABLE = 1U << 1 };

typedef struct ry_watcher ry_watcher;
struct ry_watcher {
    /** The descriptor is ready (level-triggered); an error or hang-up shows as both events.
     *  Context: the loop, just before poll. Only take note: call nothing and free no watcher. */
    void (*ready)(ry_watcher* self, uint32_t events);
};

typedef enum ry_log_level {
    RY_LOG_DEBUG = 0,
    RY_LOG_INFO = 1,
    RY_LOG_WARNING = 2,
    RY_LOG_ERROR = 3
} ry_log_level;

/** One for each interface, valid until its shutdown returns. A plugin that wraps another passes its own. */
typedef struct ry_host ry_host;
struct ry_host {
    uint32_t size;
    void* context;

    /** A header has arrived. The engine checks every field of it.
     *  Context:   poll. The engine may call recv for this token before it returns.
     *  Ownership: `arrival` stays the plugin's. */
    ry_verdict (*parse)(const ry_host* host, const ry_arrival* arrival);

    /** The plugin has let go of a message: no thread, socket or device can touch its memory any more.
     *  Context:   poll; exactly once for each message taken by send or recv.
     *  Ownership: `msg` is the engine's again, and may be reused at once.
     *  `fetched` is the number of bytes placed, for RY_FETCHED. */
    void (*finalize)(const ry_host* host, ry_msg* msg, ry_outcome outcome, uint32_t fetched);

    /** News of the interface or of a link. Report a broken link before finalizing what it held.
     *  Context: poll. */
    void (*notify)(const ry_host* host, const ry_note* note);

    /** Watch a descriptor for `events`, or change them; 0 ends the watch, and must precede close().
     *  Context:   any call from the engine.
     *  Ownership: the descriptor and `watcher` stay the plugin's, and live until the watch ends.
     *  @retval RY_OK, RY_NO_RESOURCES */
    ry_status (*watch)(const ry_host* host, int descriptor, uint32_t events, ry_watcher* watcher);

    /** One line for the user's log. The engine adds the interface's name, and limits the rate.
     *  Context: any call from the engine. */
    void (*log)(const ry_host* host, ry_log_level level, const char* text);

    /* The table may end here, and what follows may be NULL. */

    /** May this caller be a next hop? Asking spares the plugin a link that parse would refuse anyway.
     *  Context: poll.
     *  @return NULL if so; else the cause and the cure, as static text. */
    const char* (*objection)(const ry_host* host, const ry_process* peer);
};

/* ---- What a plugin offers ---- */

typedef struct ry_ni ry_ni; /**< The plugin's state for one interface. */

typedef enum ry_command {
    /** `argument` is a const ry_process*. Drop that link at once, with no farewell, and finalize what it
     *  holds within `fence_ns`. No RY_NOTE_CLOSED follows. The next send starts afresh, with no back-off. */
    RY_CTL_RESET_LINK = 0,
    /** Path evidence, for wrappers. `argument` is a const ry_process*: that link has work, and has let a
     *  probe go unanswered. It comes again with each further probe. The peer may only be slow, or gone. */
    RY_CTL_DOUBT_LINK = 1,
    /** From a wrapper, with no argument: the interface's address may be on another device now, as after a
     *  bond's failover. A driver whose connections are tied to a device breaks them, and starts on the new
     *  one. Such a driver declares the boolean tunable `dev_failover`, and stays put if that is off. */
    RY_CTL_FOLLOW_ADDRESS = 2,
    /** For an interface with RY_NI_ENCRYPTED. `argument` is a const ry_claim*. RY_OK if what that link's far
     *  end has proved covers the NID too; else RY_NOT_PERMITTED. It may come from inside parse. */
    RY_CTL_VOUCH = 3,
    RY_CTL_NEVER_ASSIGNED = INT32_MAX
} ry_command;

/** A next hop says that it has another NID. */
typedef struct ry_claim {
    ry_process peer;
    ry_nid nid;
} ry_claim;

/** One named value: `number` for an integer or a boolean, and `text` for a text. */
typedef struct ry_fact {
    const char* name; /**< Lower-case words joined by '_', ending in the unit if there is one. */
    ry_value_type type;
    int64_t number;
    const char* text;
} ry_fact;

/** Where show puts what it has to say. */
typedef struct ry_report ry_report;
struct ry_report {
    uint32_t size;
    void* context;
    /** Add a row of some `kind`, such as "slave" or "peer". Rows of one kind should have the same facts.
     *  Context: show. Ownership: the engine copies everything. */
    void (*row)(const ry_report* report, const char* kind, const ry_fact* facts, size_t count);
};

typedef struct ry_lnd ry_lnd;

/** An interface that a wrapper is offered. */
typedef struct ry_offer {
    uint32_t size;
    /** The net's driver, or another wrapper around it; either way it is started by its `startup`, takes the
     *  settings of its `tunables`, and has every entry of this header, if only as NULL. Valid until shutdown.
     */
    const ry_lnd* inner;
    /** The entry of the wrapper's table that has this interface's name, or NULL. Valid during the call. */
    const ry_setting* entry;
} ry_offer;

struct ry_lnd {
    uint32_t size;
    uint32_t abi;     /**< RY_LND_ABI. These two fields never move. */
    const char* name; /**< "socket" for railyard-socket.so. */
    const char* summary;
    const ry_net_type* net_types; /**< A plugin that only wraps has none, and no tunables or startup. */
    uint32_t net_type_count;
    const ry_tunable* tunables;
    uint32_t tunable_count;

    /** Fit a net's settings to each other, and give a note for each that changes or has no effect.
     *  Context: any thread, with no interface and no hardware. Optional. */
    void (*tune)(ry_setting* settings);

    /** Start an interface. A device that is absent, down or without an address is no failure: describe says
     *  so, and RY_NOTE_INTERFACE follows when that changes.
     *  Context:   before the interface's first poll; may block.
     *  Ownership: `*ni` is the plugin's, until shutdown.
     *  @retval RY_OK; anything else with `error` filled in, and nothing left behind. */
    ry_status (*startup)(const ry_lnd* self, const ry_host* host, const ry_start* start, ry_ni** ni,
                         ry_error* error);

    /** Stop, without waiting for any peer, and free `ni`. What was sent should still reach the peer.
     *  Context:   the loop; may block briefly. Of the host, only watch and log may be called.
     *  Ownership: on return the plugin has let go of every message, token and region, with no finalize. */
    void (*shutdown)(ry_ni* ni);

    /** Fill in `info`, which the engine has zeroed but for its size. Context: the loop. */
    void (*describe)(ry_ni* ni, ry_ni_info* info);

    /** Send messages to one next hop, making the link if there is none. Start them now: the engine has
     *  batched already. Order need not be kept.
     *  Context:   the loop. Must not call parse, finalize or notify.
     *  Ownership: each message taken is the plugin's until finalize, which is also how it fails.
     *  @return How many it took, from the front. After fewer than `count`, a finalize on that link or
     *          RY_NOTE_ROOM must follow. */
    size_t (*send)(ry_ni* ni, const ry_link* link, ry_msg* const* msgs, size_t count);

    /** Answer an RY_WANTED arrival: place the first buffer.length bytes of its payload and skip the rest, or
     *  for a fetch, deliver the buffer. With `msg` NULL, do as for RY_CONSUMED. If the link has broken
     *  meanwhile, finalize `msg` as RY_MAY_HAVE_ARRIVED.
     *  Context:   the loop, perhaps inside parse. Must not call parse, finalize or notify.
     *  Ownership: `msg` is the plugin's until finalize. The token is spent. */
    void (*recv)(ry_ni* ni, uint64_t token, ry_msg* msg);

    /** Let go of a message's memory, and say when you have: finalize follows within `fence_ns`, without the
     *  peer's help. Never finish a half-sent message with other bytes: copy the rest aside, or break the
     *  connection and finalize its other messages too. Where that is costly, wait a little first: the engine
     *  also fences a message whose answer has overtaken its completion.
     *  Context:   the loop; at most once for a message, and only before its finalize. Must not call parse,
     *             finalize or notify.
     *  Ownership: unchanged, until finalize. */
    void (*fence)(ry_ni* ni, ry_msg* msg);

    /** Do a bounded amount of work, fairly among links. Called on every turn, so be cheap when idle.
     *  Context: the loop.
     *  @return Not 0 if anything happened. */
    int (*poll)(ry_ni* ni, int64_t now_ns);

    /** The loop wants to sleep. Make sure that new work makes a watched descriptor ready, then look again.
     *  Context: the loop. Must not call parse, finalize or notify.
     *  @return When poll is needed at the latest: 0 if work is waiting, RY_NEVER for no time. */
    int64_t (*arm)(ry_ni* ni);

    /** What the transport knows of a link. Asked only when the link is in doubt.
     *  Context: the loop. Optional. `facts` is zeroed but for its size.
     *  @retval RY_OK; RY_FAILED if there is no such link. */
    ry_status (*query)(ry_ni* ni, const ry_process* peer, ry_link_facts* facts);

    /** Carry out a command. Context: the loop. Must not call parse, finalize or notify.
     *  @retval RY_OK, RY_UNSUPPORTED, or as the command says */
    ry_status (*ctl)(ry_ni* ni, ry_command command, const void* argument);

    /** Prepare a region for transfers. A peer must never reach more of it than one message's buffer.
     *  Context:   the loop; may block. Optional, together with deregister_memory.
     *  Ownership: `region` is the engine's, and valid until deregister_memory or shutdown.
     *  @retval RY_OK; anything else with `error` filled in. */
    ry_status (*register_memory)(ry_ni* ni, const ry_region* region, ry_error* error);

    /** Forget a region. No message uses it any more. Context: the loop. */
    void (*deregister_memory)(ry_ni* ni, const ry_region* region);

    /* The table may end here. All that follows is optional. */

    /** Tell an operator the interface's state and counters. A wrapper adds those of its inner driver.
     *  Context: the loop. Must not call parse, finalize or notify. */
    void (*show)(ry_ni* ni, const ry_report* report);

    /** Carry out an operator's command, such as {"switch", "ib1"}; `count` is at least 1. What takes time is
     *  only begun. A wrapper passes on what it does not know.
     *  Context: the loop; may block briefly. Must not call parse, finalize or notify.
     *  @retval RY_OK; RY_UNSUPPORTED for an unknown first word; anything else with `error` filled in. */
    ry_status (*command)(ry_ni* ni, const char* const* words, size_t count, ry_error* error);

    const ry_table* table;

    /** Does the plugin want to wrap this interface? Every plugin that can wrap is asked, before the interface
     *  starts. Of several claimants, the one that was found first is outermost.
     *  Context: as for startup. Together with wrap.
     *  @return Not 0 to claim it. */
    int (*claim)(const ry_start* start, const ry_offer* offer);

    /** Start a claimed interface, in place of startup; the engine then makes all its calls to this table.
     *  `start` is meant for the inner driver: start that any number of times, under any names, each with a
     *  ry_host of your own. A message may be passed on as it is, with its `scratch`; to hold one back, or to
     *  keep state in it, give the inner driver a copy. `plugin check` calls this with no claim.
     *  Context, ownership and results: as for startup. */
    ry_status (*wrap)(const ry_host* host, const ry_start* start, const ry_offer* offer, ry_ni** ni,
                      ry_error* error);
};

/** The one symbol that a plugin exports. The table lives as long as the plugin is loaded. */
__attribute__((visibility("default"))) const ry_lnd* ry_lnd_entry(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif

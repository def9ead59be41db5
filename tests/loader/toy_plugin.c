/* A driver in plain C for the net type `toy`, whose interfaces are up and reach nobody.
 * Each macro that it tests for puts one fault into it. */
#include <stdlib.h>

#include "railyard/lnd.h"

enum { ADDRESS, SPARE_ADDRESS };

struct ry_ni {
    const ry_host* host;
    ry_ni_info info;
    ry_msg* unsent[16];
    size_t unsent_count;
};

static const ry_tunable tunables[] = {
    [ADDRESS] = {"address", RY_INTEGER, 1, 1, 255, NULL, NULL, "The address of the interface."},
    [SPARE_ADDRESS] = {"spare_address", RY_INTEGER, 0, 0, 255, NULL, NULL, "Cut to `address`."},
};

static void tune(ry_setting* settings) {
    if (settings[SPARE_ADDRESS].number <= settings[ADDRESS].number) return;
    settings[SPARE_ADDRESS].number = settings[ADDRESS].number;
    settings[SPARE_ADDRESS].note = "cut to address";
}

static ry_status start_interface(const ry_lnd* self, const ry_host* host, const ry_start* start, ry_ni** ni,
                                 ry_error* error) {
    (void)self;
    *ni = calloc(1, sizeof **ni);
    if (*ni == NULL) {
        *error = (ry_error){"out of memory", ""};
        return RY_NO_RESOURCES;
    }
    (*ni)->host = host;
    (*ni)->info = (ry_ni_info){
        .size = sizeof(ry_ni_info),
        .state = RY_NI_UP,
        .nid = {.type = start->net_type,
                .net_number = {(uint8_t)(start->net_number >> 8), (uint8_t)start->net_number},
                .address = {0, 0, 0, (uint8_t)start->settings[ADDRESS].number}},
        .pid = start->pid != 0 ? start->pid : 1,
        .numa_node = -1,
    };
    return RY_OK;
}

static void stop_interface(ry_ni* ni) { free(ni); }

static void describe(ry_ni* ni, ry_ni_info* info) { *info = ni->info; }

static size_t take_messages(ry_ni* ni, const ry_link* link, ry_msg* const* msgs, size_t count) {
    (void)link;
    size_t taken = 0;
    while (taken < count && ni->unsent_count < sizeof ni->unsent / sizeof(ry_msg*)) {
        ni->unsent[ni->unsent_count++] = msgs[taken++];
    }
    return taken;
}

static void receive(ry_ni* ni, uint64_t token, ry_msg* msg) { (void)ni, (void)token, (void)msg; }

static void fence(ry_ni* ni, ry_msg* msg) { (void)ni, (void)msg; }

static int fail_messages(ry_ni* ni, int64_t now_ns) {
    (void)now_ns;
    const int had_any = ni->unsent_count != 0;
    while (ni->unsent_count != 0)
        ni->host->finalize(ni->host, ni->unsent[--ni->unsent_count], RY_NEVER_LEFT, 0);
    return had_any;
}

static int64_t arm(ry_ni* ni) { return ni->unsent_count != 0 ? 0 : RY_NEVER; }

static ry_status control(ry_ni* ni, ry_command command, const void* argument) {
    (void)ni, (void)argument;
    return command == RY_CTL_RESET_LINK ? RY_OK : RY_UNSUPPORTED;
}

#if defined(TAKEN_NUMBER)
static const ry_net_type net_type = {"rival", 200, RY_ADDRESS_NUMBER};
#elif defined(LUSTRE_NUMBER)
static const ry_net_type net_type = {"rival", 5, RY_ADDRESS_NUMBER};
#else
static const ry_net_type net_type = {"toy", 200, RY_ADDRESS_NUMBER};
#endif

static ry_lnd table = {
    .size = sizeof(ry_lnd),
    .abi = RY_LND_ABI,
    .name = "toy",
    .summary = "Reaches nobody",
    .net_types = &net_type,
    .net_type_count = 1,
    .tunables = tunables,
    .tunable_count = sizeof tunables / sizeof tunables[0],
    .tune = tune,
    .startup = start_interface,
    .shutdown = stop_interface,
    .describe = describe,
    .send = take_messages,
    .recv = receive,
    .fence = fence,
    .poll = fail_messages,
    .arm = arm,
    .ctl = control,
};

#if defined(NO_SYMBOL)
#define ry_lnd_entry misnamed_entry
#endif

const ry_lnd* ry_lnd_entry(void) {
#if defined(NO_TABLE)
    return NULL;
#elif defined(WRONG_ABI)
    table.abi = 99;
#elif defined(SHORT_TABLE)
    table.size = offsetof(ry_lnd, poll);
#elif defined(NO_FENCE)
    table.fence = NULL;
#endif
    return &table;
}

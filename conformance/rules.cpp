#include "conformance/rules.hpp"

namespace railyard::conformance {

RuleText text_of(Rule rule) {
    switch (rule) {
        case Rule::table: return {"table", "The file exports ry_lnd_entry, which gives a complete table."};
        case Rule::tunables:
            return {"tunables",
                    "A tunable has a name of its own, help and a legal default. tune notes each change."};
        case Rule::startup:
            return {"startup", "startup succeeds, or says why not. A PID is free again after shutdown."};
        case Rule::describe:
            return {"describe", "describe gives the true state, a NID on the net, and the PID in use."};
        case Rule::context:
            return {"context",
                    "Call parse, finalize and notify only from poll, and watch and log only from a call by "
                    "the engine."};
        case Rule::watch: return {"watch", "End each watch before its descriptor closes, and by shutdown."};
        case Rule::leak: return {"leak", "shutdown closes every descriptor that the interface opened."};
        case Rule::finalize: return {"finalize", "Finalize each message taken by send or recv exactly once."};
        case Rule::outcome: return {"outcome", "The outcome and count given to finalize are true."};
        case Rule::delivery: return {"delivery", "On a sound link, every message arrives, and only once."};
        case Rule::header: return {"header", "parse gets the header as it was sent, and the true last hop."};
        case Rule::inline_payload:
            return {"inline", "parse gets a payload of up to RY_INLINE_BYTES whole, with its header."};
        case Rule::payload: return {"payload", "A buffer that is reported whole holds the bytes sent."};
        case Rule::bounds:
            return {"bounds", "Write only to a sink, and only the bytes that its offset and length name."};
        case Rule::hands_off:
            return {
                "hands-off",
                "After finalize or shutdown, no thread, socket or device touches a message or its memory."};
        case Rule::registration: return {"registration", "register_memory takes ordinary host memory."};
        case Rule::gateway: return {"gateway", "A GET to a gateway is not a fetch: it has no data to give."};
        case Rule::no_dial:
            return {"no-dial", "RY_LINK_NO_DIAL uses what the next hop opened, or else ends RY_NEVER_LEFT."};
        case Rule::room:
            return {"room", "After send takes less than it was given, a finalize or RY_NOTE_ROOM follows."};
        case Rule::priority: return {"priority", "A message with RY_MSG_PRIORITY passes those that queue."};
        case Rule::wake_up:
            return {"wake-up", "After arm, new work makes a watched descriptor ready. Arm, then look again."};
        case Rule::idle: return {"idle", "With nothing to do, poll gives 0 and arm lets the loop sleep."};
        case Rule::notify: return {"notify", "Report a broken link before finalizing what it held."};
        case Rule::query: return {"query", "query knows which links exist, and counts the bytes they move."};
        case Rule::ctl:
            return {"ctl",
                    "RY_CTL_RESET_LINK finalizes all that the link holds, with no note. An unknown command "
                    "is RY_UNSUPPORTED."};
        case Rule::fence:
            return {"fence", "finalize follows a fence within fence_ns, without the peer's help."};
        case Rule::shutdown: return {"shutdown", "What was sent before shutdown still reaches the peer."};
        case Rule::crash: return {"crash", "A plugin never ends the process."};
        case Rule::hang: break;
    }
    return {"hang", "Every call returns. Only startup, shutdown and register_memory may block, briefly."};
}

}  // namespace railyard::conformance

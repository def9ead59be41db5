#include "railyard/error.hpp"

namespace railyard {

std::string_view describe(Errc code) {
    switch (code) {
        case Errc::none: return "no error";
        case Errc::invalid_argument: return "an argument is invalid";
        case Errc::bad_config: return "the configuration is invalid";
        case Errc::not_permitted: return "permission was denied";
        case Errc::address_in_use: return "the address is in use";
        case Errc::no_resources: return "resources ran out";
        case Errc::system: return "a system call or a driver failed";
        case Errc::queue_full: return "the queue is full";
        case Errc::timed_out: return "the deadline passed";
        case Errc::cancelled: return "it was cancelled";
        case Errc::shut_down: return "the node or the endpoint was shut down";
        case Errc::no_route: return "the peer is on none of this node's nets";
        case Errc::peer_refused: return "the peer is not running: its host refuses connections";
        case Errc::peer_restarted: return "the peer restarted";
        case Errc::peer_gone: return "the peer is gone";
        case Errc::no_match: return "the target has no matching buffer";
        case Errc::too_big: return "it does not fit the target's buffer";
        case Errc::buffer_gone: return "the target withdrew its buffer";
        case Errc::abandoned: return "the transfer was abandoned";
        case Errc::not_supported: return "the peer does not support it";
        case Errc::protocol: return "a message broke the protocol";
    }
    return "unknown error";
}

std::string Error::to_string() const {
    std::string text = place.empty() ? "" : place + ": ";
    text += cause.empty() ? describe(code) : cause;
    if (!cure.empty()) text += "\n  " + cure;
    return text;
}

}  // namespace railyard

// Queues of messages, threaded through their scratch words so that queueing allocates nothing.
#pragma once

#include <new>

#include "platform/list.hpp"
#include "railyard/lnd.h"

namespace railyard::socklnd {

struct Message;

/// The part of the plugin that has a message now.
class Holder {
public:
    virtual ~Holder() = default;
    /// As ry_lnd::fence.
    virtual void fence(Message& message) = 0;
};

struct Message : platform::Link<> {
    explicit Message(ry_msg& of) : msg{of} {}

    [[nodiscard]] static Message& take(ry_msg& msg) { return *new (msg.scratch) Message{msg}; }
    [[nodiscard]] static Message& of(ry_msg& msg) {
        return *std::launder(reinterpret_cast<Message*>(msg.scratch));
    }

    [[nodiscard]] bool is_urgent() const { return (msg.flags & RY_MSG_PRIORITY) != 0; }
    /// What to send. A GET has a buffer too, but that is for its reply.
    [[nodiscard]] ry_buffer payload() const {
        return {msg.buffer.segments, msg.buffer.offset, msg.header.payload_length};
    }

    ry_msg& msg;
    Holder* holder = nullptr;  ///< None once it only waits to be finalized.
    ry_outcome outcome = RY_DONE;
};
static_assert(sizeof(Message) <= sizeof(ry_msg::scratch));

using MessageQueue = platform::List<Message>;

}  // namespace railyard::socklnd

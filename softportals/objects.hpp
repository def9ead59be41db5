// What handles stand for, apart from interfaces.
#pragma once

#include <portals4.h>

#include <cstdint>

#include "platform/list.hpp"
#include "platform/slots.hpp"
#include "softportals/memory.hpp"
#include "softportals/ring.hpp"

namespace railyard::softportals {

/// Names an object within its interface. 0 is none.
using Key = platform::SlotKey;

struct EventQueue {
    [[nodiscard]] bool has_room(std::size_t count) const { return events.size() + count <= capacity; }

    /// When it is full, the oldest event is lost.
    void add(const ptl_event_t& event) {
        if (!has_room(1)) {
            events.pop();
            has_dropped = true;
        }
        events.push(event);
    }

    Key key = 0;
    Ring<ptl_event_t> events;
    std::size_t capacity = 0;
    bool has_dropped = false;
};

struct MemoryDescriptor {
    Key key = 0;
    Memory memory;
    Key queue = 0;
    bool is_ordered = true;
};

struct Entry : platform::Link<> {
    Key key = 0;
    Memory memory;
    ptl_me_t terms{};
    ptl_pt_index_t index = 0;
    void* user_ptr = nullptr;
    std::uint64_t next_offset = 0;  ///< For PTL_ME_MANAGE_LOCAL.
};

struct Portal {
    bool is_allocated = false;
    bool is_enabled = false;
    bool has_flow_control = false;
    Key queue = 0;
    platform::List<Entry> entries;
};

}  // namespace railyard::softportals

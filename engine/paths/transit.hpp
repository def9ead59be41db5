// One use of memory by a driver, from the outbox to its finalize.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/base/list.hpp"
#include "railyard/lnd.h"
#include "railyard/units.hpp"

namespace railyard::engine {

class TransitOwner;
struct Path;
struct OfOwner;
struct FenceDue;

enum class TransitKind : std::uint8_t {
    control,  ///< Takes no credit, and passes queued data.
    data,
    receive,  ///< Given to recv: a sink, or the source of a fetch.
};

/// Its Link<Queued> is its place in the path's outbox, or among what the drivers hold.
struct Transit : ry_msg, Link<>, Link<OfOwner>, Link<FenceDue> {
    Transit(Path& by, TransitKind of_kind, const ry_buffer& memory, TransitOwner* of_owner)
        : ry_msg{}, path{by}, owner{of_owner}, kind{of_kind} {
        buffer = memory;
    }

    /// Makes a payload of the engine's own the buffer.
    void enclose(std::vector<std::uint8_t> payload) {
        letter = std::move(payload);
        letter_segment = {letter.data(), letter.size(), nullptr};
        buffer = {&letter_segment, 0, static_cast<std::uint32_t>(letter.size())};
        header.payload_length = buffer.length;
    }

    Path& path;
    TransitOwner* owner;
    TransitKind kind;
    bool is_with_driver = false;
    bool is_fenced = false;
    bool has_interface_credit = false;
    bool has_peer_credit = false;
    std::uint32_t serial = 0;  ///< The owner's own.
    std::vector<std::uint8_t> letter;
    ry_segment letter_segment{};
};

/// Whoever lends memory to drivers. It may give that memory back to the user only once copies() is empty.
class TransitOwner {
public:
    TransitOwner() = default;
    TransitOwner(const TransitOwner&) = delete;
    TransitOwner& operator=(const TransitOwner&) = delete;
    virtual ~TransitOwner() = default;

    /// The driver has let go of `transit`, which has left copies(). Never called from inside a fence request.
    virtual void released(const Transit& transit, ry_outcome outcome, Bytes fetched) = 0;

    /// Oldest first.
    [[nodiscard]] List<Transit, OfOwner>& copies() { return copies_; }

private:
    List<Transit, OfOwner> copies_;
};

}  // namespace railyard::engine

// The C API's endpoints, operations and events.
#include "library/guard.hpp"
#include "library/handles.hpp"

using namespace railyard;
using namespace railyard::c;

namespace {

constexpr std::uint32_t access_flags = RAILYARD_POST_PUT | RAILYARD_POST_GET | RAILYARD_POST_ATOMIC;

Buffer piece_of(const railyard_buffer& piece) {
    if (piece.length == 0) return {};
    std::byte* start = &need(static_cast<std::byte*>(piece.start), "start");
    if (piece.region == nullptr) return std::span{start, piece.length};
    const auto address = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
    if (address(start) < address(piece.region->start)) refuse("start", "lies before the buffer's region");
    return piece.region->region.part(Bytes{address(start) - address(piece.region->start)},
                                     Bytes{piece.length});
}

Buffer buffer_of(const railyard_buffer& first) {
    Buffer buffer;
    for (const railyard_buffer* piece = &first; piece != nullptr; piece = piece->next)
        buffer.append(piece_of(*piece));
    return buffer;
}

Counter counter_of(const railyard_counter* handle) { return handle != nullptr ? handle->counter : Counter{}; }

Trigger trigger_of(const railyard_trigger& given) { return {counter_of(given.counter), given.threshold}; }

AtomicValue value_of(const railyard_value& word, AtomicType type) {
    return {type, size_of(type) == Bytes{sizeof word.u32} ? word.u32 : word.u64};
}

railyard_value word_of(AtomicValue value) {
    railyard_value word{};
    if (size_of(value.type()) == Bytes{sizeof word.u32}) {
        word.u32 = value.as_u32();
    } else {
        word.u64 = value.as_u64();
    }
    return word;
}

railyard_event event_of(const Event& event) {
    return {.size = sizeof(railyard_event),
            .kind = static_cast<railyard_event_kind>(event.kind),
            .outcome = static_cast<railyard_outcome>(event.outcome),
            .error = static_cast<railyard_status>(event.error),
            .portal = static_cast<std::uint16_t>(event.portal),
            .is_final = static_cast<std::uint16_t>(event.is_final()),
            .ticket = static_cast<railyard_ticket>(event.ticket),
            .user = event.user,
            .peer = to_c(event.peer),
            .match_bits = event.match_bits,
            .header_data = event.header_data,
            .offset = event.offset.count(),
            .length = event.length.count(),
            .requested = event.requested.count(),
            .old_value = word_of(event.old_value)};
}

/// With the fields that a PUT, a GET and an atomic share.
template <typename Operation>
Operation operation_from(const auto& given, std::uint32_t own_flags = 0) {
    check_flags(given.flags, RAILYARD_URGENT | own_flags);
    Operation operation;
    operation.portal = to_enum<Portal>(given.portal, "portal");
    operation.match_bits = given.match_bits;
    operation.offset = Bytes{given.offset};
    if (given.timeout_ns != 0) operation.timeout = Duration{given.timeout_ns};
    if ((given.flags & RAILYARD_URGENT) != 0) operation.priority = Priority::urgent;
    operation.counter = counter_of(given.counter);
    operation.trigger = trigger_of(given.trigger);
    operation.user = given.user;
    return operation;
}

railyard_status submit(railyard_endpoint* handle, railyard_ticket* ticket, const auto& call) {
    return guard([&] {
        const Ticket issued = call(need(handle, "endpoint").endpoint).value();
        if (ticket != nullptr) *ticket = static_cast<railyard_ticket>(issued);
    });
}

}  // namespace

railyard_status railyard_endpoint_open(railyard_node* node, const railyard_endpoint_options* options,
                                       railyard_endpoint** endpoint) {
    return guard([&] {
        railyard_endpoint*& result = need(endpoint, "endpoint");
        const railyard_endpoint_options given = read_options(options);
        EndpointOptions limits;
        if (given.max_pending != 0) limits.max_pending = given.max_pending;
        if (given.max_events != 0) limits.max_events = given.max_events;
        EventHandler handler;
        if (given.handler != nullptr) {
            handler = [handle = given.handler, context = given.handler_context](const Event& event) {
                const railyard_event plain = event_of(event);
                handle(&plain, context);
            };
        }
        result = new railyard_endpoint{need(node, "node").node.open(std::move(handler), limits)};
    });
}

void railyard_endpoint_close(railyard_endpoint* endpoint) {
    guard([&] {
        if (endpoint != nullptr) endpoint->endpoint.close();  // While its handler may still use the handle.
    });
    delete endpoint;
}

railyard_status railyard_endpoint_wait(railyard_endpoint* endpoint, int64_t timeout_ns,
                                       railyard_event* event) {
    Errc nothing = Errc::none;  // Not thrown, since a program that polls meets it all the time.
    const railyard_status status = guard([&] {
        Endpoint& own = need(endpoint, "endpoint").endpoint;
        const std::size_t room = stated_size(event, "event");
        std::optional<Event> next = own.poll();
        if (!next) {
            const TimePoint start = std::chrono::steady_clock::now();
            next = own.wait(Duration{timeout_ns});
            const bool is_closed = own.is_closed();
            if (!next && is_closed) next = own.poll();  // Its last events may have come since the wait.
            if (!next) {
                // A handler's wait ends early too.
                const bool has_waited = std::chrono::steady_clock::now() - start >= Duration{timeout_ns};
                nothing = has_waited && !is_closed ? Errc::timed_out : Errc::shut_down;
                return;
            }
        }
        railyard_event plain = event_of(*next);
        plain.size = std::min(room, sizeof plain);
        std::memcpy(event, &plain, plain.size);
    });
    return nothing == Errc::none ? status : fail(nothing, describe(nothing));
}

railyard_status railyard_endpoint_descriptor(railyard_endpoint* endpoint, int* descriptor) {
    return guard(
        [&] { need(descriptor, "descriptor") = need(endpoint, "endpoint").endpoint.descriptor().value(); });
}

railyard_status railyard_endpoint_put(railyard_endpoint* endpoint, const railyard_put* put,
                                      railyard_ticket* ticket) {
    return submit(endpoint, ticket, [&](Endpoint& own) {
        const railyard_put given = read_struct(put, "put");
        auto call = operation_from<Put>(given, RAILYARD_UNACKNOWLEDGED);
        call.to = from_c(given.to);
        call.data = buffer_of(given.data);
        call.header_data = given.header_data;
        call.acknowledged = (given.flags & RAILYARD_UNACKNOWLEDGED) == 0;
        return own.put(std::move(call));
    });
}

railyard_status railyard_endpoint_get(railyard_endpoint* endpoint, const railyard_get* get,
                                      railyard_ticket* ticket) {
    return submit(endpoint, ticket, [&](Endpoint& own) {
        const railyard_get given = read_struct(get, "get");
        auto call = operation_from<Get>(given);
        call.from = from_c(given.from);
        call.into = buffer_of(given.into);
        return own.get(std::move(call));
    });
}

railyard_status railyard_endpoint_atomic(railyard_endpoint* endpoint, const railyard_atomic* atomic,
                                         railyard_ticket* ticket) {
    return submit(endpoint, ticket, [&](Endpoint& own) {
        const railyard_atomic given = read_struct(atomic, "atomic");
        const auto type = to_enum<AtomicType>(given.type, "type");
        auto call = operation_from<Atomic>(given);
        call.to = from_c(given.to);
        call.op = to_enum<AtomicOp>(given.op, "op");
        call.operand = value_of(given.operand, type);
        call.compare = value_of(given.compare, type);
        call.operand_from = buffer_of(given.operand_from);
        call.header_data = given.header_data;
        return own.atomic(std::move(call));
    });
}

railyard_status railyard_endpoint_post(railyard_endpoint* endpoint, const railyard_post* post,
                                       railyard_ticket* ticket) {
    return submit(endpoint, ticket, [&](Endpoint& own) {
        const railyard_post given = read_struct(post, "post");
        check_flags(given.flags, access_flags | RAILYARD_POST_AT_ITS_OFFSET | RAILYARD_POST_TRUNCATE |
                                     RAILYARD_POST_AT_FRONT | RAILYARD_POST_QUIET);
        const auto has = [&](std::uint32_t flags) { return (given.flags & flags) != 0; };
        Post call{.portal = to_enum<Portal>(given.portal, "portal"),
                  .match_bits = given.match_bits,
                  .ignore_bits = given.ignore_bits,
                  .memory = buffer_of(given.memory),
                  .truncate = has(RAILYARD_POST_TRUNCATE),
                  .at_front = has(RAILYARD_POST_AT_FRONT),
                  .quiet = has(RAILYARD_POST_QUIET),
                  .counter = counter_of(given.counter),
                  .user = given.user};
        if (given.from != nullptr) call.from = from_c(*given.from);
        if (has(access_flags)) call.access = static_cast<Access>(given.flags & access_flags);
        if (has(RAILYARD_POST_AT_ITS_OFFSET)) call.placement = Placement::at_its_offset;
        if (given.uses != 0) call.uses = given.uses;
        if (given.max_size != 0) call.max_size = Bytes{given.max_size};
        return own.post(std::move(call));
    });
}

railyard_status railyard_endpoint_alarm(railyard_endpoint* endpoint, int64_t delay_ns,
                                        const railyard_trigger* trigger, uint64_t user,
                                        railyard_ticket* ticket) {
    return submit(endpoint, ticket, [&](Endpoint& own) {
        const Duration delay{delay_ns};
        return trigger != nullptr ? own.alarm(trigger_of(*trigger), delay, user) : own.alarm(delay, user);
    });
}

railyard_status railyard_endpoint_cancel(railyard_endpoint* endpoint, railyard_ticket ticket) {
    return guard([&] { need(endpoint, "endpoint").endpoint.cancel(Ticket{ticket}); });
}

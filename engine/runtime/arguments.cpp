#include "engine/runtime/arguments.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <vector>

#include "engine/counters/tally.hpp"
#include "engine/portals/entry.hpp"
#include "wire/extension.hpp"
#include "wire/header.hpp"

namespace railyard::engine {
namespace {

Error invalid(std::string cause, std::string cure) {
    return {Errc::invalid_argument, std::move(cause), std::move(cure)};
}

/// Any one message's part of the buffer must be something that a driver can take.
template <typename Byte>
bool is_too_fragmented(const BasicBuffer<Byte>& buffer) {
    constexpr std::size_t inner = RY_MAX_SEGMENTS - 1;
    std::size_t count = 0;
    buffer.for_each_segment([&](const auto&) { ++count; });
    if (count <= RY_MAX_SEGMENTS) return false;

    // One segment too many is touched if a message can reach across `inner` whole ones and a byte each side.
    std::vector<std::uint64_t> starts{0};
    buffer.for_each_segment(
        [&](const auto& segment) { starts.push_back(starts.back() + segment.bytes.size()); });
    for (std::size_t first = 1; first + inner < count; ++first) {
        if (starts[first + inner] - starts[first] + 2 <= RY_MTU_BYTES) return true;
    }
    return false;
}

template <typename Byte>
std::optional<Error> fault_in_memory(const BasicBuffer<Byte>& buffer) {
    if (!is_too_fragmented(buffer)) return std::nullopt;
    return invalid(fmt::format("the buffer has more than {} segments within 1 MiB", RY_MAX_SEGMENTS),
                   "copy the small segments together");
}

template <typename Byte>
std::optional<Error> fault_in_payload(const BasicBuffer<Byte>& buffer, Priority priority) {
    static_assert(largest_urgent == Bytes{RY_INLINE_BYTES});
    if (priority == Priority::normal || buffer.size() <= largest_urgent) return fault_in_memory(buffer);
    return invalid(fmt::format("an urgent operation moves {} bytes at most, not {}", largest_urgent.count(),
                               buffer.size().count()),
                   "give it Priority::normal");
}

std::optional<Error> fault_in_counter(const Counter& counter, const std::shared_ptr<Runtime>& node) {
    const Tally* tally = Tally::of(counter);
    if (tally == nullptr || !(tally->runtime().owner_before(node) || node.owner_before(tally->runtime())))
        return std::nullopt;
    return invalid("the counter is another node's", "use one from this node's make_counter()");
}

bool is_for_users(Portal portal) {
    return portal != Portal{} && static_cast<unsigned>(portal) < wire::portal_count;
}

Error negative_timeout() { return invalid("the timeout is negative", "give the time from now"); }

std::optional<Error> fault_in_trigger(const Trigger& trigger, const std::shared_ptr<Runtime>& node) {
    if (!trigger.counter && trigger.threshold != 0)
        return invalid("the trigger has a threshold, but no counter", "give it one from make_counter()");
    return fault_in_counter(trigger.counter, node);
}

/// What a Put, a Get and an Atomic have in common. Sound ones that use no counter cost no call.
template <typename Call>
std::optional<Error> fault_in_operation(const Call& call, const std::shared_ptr<Runtime>& node) {
    if (!is_for_users(call.portal)) return fault_in(call.portal);
    if (call.timeout && *call.timeout < Duration::zero()) return negative_timeout();
    if (call.priority > Priority::urgent) return invalid("there is no such priority", "use a Priority");
    if (!call.counter && !call.trigger.counter && call.trigger.threshold == 0) return std::nullopt;
    if (auto fault = fault_in_counter(call.counter, node)) return fault;
    return fault_in_trigger(call.trigger, node);
}

/// Whether the first segment has at least that size, and is aligned to it.
template <typename Byte>
bool starts_with_word(const BasicBuffer<Byte>& buffer, Bytes size) {
    std::span<Byte> first;
    buffer.for_each_segment([&](const auto& segment) { first = first.empty() ? segment.bytes : first; });
    return first.size() >= size.count() && reinterpret_cast<std::uintptr_t>(first.data()) % size.count() == 0;
}

}  // namespace

std::optional<Error> fault_in(Portal portal) {
    if (is_for_users(portal)) return std::nullopt;
    return invalid(fmt::format("there is no portal {} for users", static_cast<unsigned>(portal)),
                   "set `portal` to one of 1 to 63");
}

std::optional<Error> fault_in(const Put& put, const std::shared_ptr<Runtime>& node) {
    if (auto fault = fault_in_operation(put, node)) return fault;
    return fault_in_payload(put.data, put.priority);
}

std::optional<Error> fault_in(const Get& get, const std::shared_ptr<Runtime>& node) {
    if (auto fault = fault_in_operation(get, node)) return fault;
    return fault_in_payload(get.into, get.priority);
}

std::optional<Error> fault_in(const Atomic& atomic, const std::shared_ptr<Runtime>& node) {
    if (auto fault = fault_in_operation(atomic, node)) return fault;
    const AtomicType type = atomic.operand.type();
    const Bytes size = size_of(type);
    if (!wire::is_defined(atomic.op, type)) {
        return invalid("the atomic's operation has no meaning for the type of its operand",
                       "use an AtomicOp, and an integer for bit_and, bit_or and bit_xor");
    }
    if (atomic.op == AtomicOp::compare_and_swap && atomic.compare.type() != type)
        return invalid("`compare` has another type than `operand`", "give both the type of the word");
    if (atomic.offset.count() % size.count() != 0) {
        return invalid(
            fmt::format("a word of {} bytes cannot be at offset {}", size.count(), atomic.offset.count()),
            fmt::format("use a multiple of {}", size.count()));
    }
    const Bytes given = atomic.operand_from.size();
    if (!given.is_zero() && (given != size || !starts_with_word(atomic.operand_from, size))) {
        return invalid(fmt::format("`operand_from` is not one aligned word of {} bytes", size.count()),
                       "give it a variable of the type that `operand` has");
    }
    return std::nullopt;
}

std::optional<Error> fault_in(const Post& post, const std::shared_ptr<Runtime>& node) {
    if (auto fault = fault_in(post.portal)) return fault;
    if (auto fault = fault_in_memory(post.memory)) return fault;
    if (post.uses == 0)
        return invalid("a buffer with 0 uses could never match", "give 1 or more, or Post::unlimited");
    if (post.max_size && *post.max_size > post.memory.size()) {
        return invalid(fmt::format("max_size is {} bytes, but the buffer has only {}", post.max_size->count(),
                                   post.memory.size().count()),
                       "post a larger buffer, or lower max_size");
    }
    if (allows(post.access, Access::atomic) && !starts_with_word(post.memory, size_of(AtomicType::u32))) {
        return invalid("the buffer allows atomics, but does not start with an aligned word",
                       "post an array of the words' own type");
    }
    return fault_in_counter(post.counter, node);
}

std::optional<Error> fault_in(const AlarmCall& alarm, const std::shared_ptr<Runtime>& node) {
    if (!alarm.trigger.counter)
        return invalid("the alarm's trigger has no counter", "give it one from make_counter()");
    if (alarm.delay < Duration::zero()) return negative_timeout();
    return fault_in_counter(alarm.trigger.counter, node);
}

}  // namespace railyard::engine

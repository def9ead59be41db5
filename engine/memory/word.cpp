#include "engine/memory/word.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace railyard::engine {
namespace {

bool is_less(AtomicValue left, AtomicValue right) {
    switch (left.type()) {
        case AtomicType::i32: return left.as_i32() < right.as_i32();
        case AtomicType::i64: return left.as_i64() < right.as_i64();
        case AtomicType::f64: return left.as_f64() < right.as_f64();
        default: return left.bits() < right.bits();
    }
}

AtomicValue updated(AtomicValue old, AtomicOp op, AtomicValue operand, AtomicValue compare) {
    const AtomicType type = old.type();
    const bool is_real = type == AtomicType::f64;
    // In two's complement, signed sums and products have the bits of unsigned ones.
    switch (op) {
        case AtomicOp::sum:
            return is_real ? AtomicValue::f64(old.as_f64() + operand.as_f64())
                           : AtomicValue{type, old.bits() + operand.bits()};
        case AtomicOp::product:
            return is_real ? AtomicValue::f64(old.as_f64() * operand.as_f64())
                           : AtomicValue{type, old.bits() * operand.bits()};
        case AtomicOp::swap: return operand;
        case AtomicOp::compare_and_swap: return old.bits() == compare.bits() ? operand : old;
        case AtomicOp::bit_and: return {type, old.bits() & operand.bits()};
        case AtomicOp::bit_or: return {type, old.bits() | operand.bits()};
        case AtomicOp::bit_xor: return {type, old.bits() ^ operand.bits()};
        case AtomicOp::min: return is_less(operand, old) ? operand : old;
        case AtomicOp::max: return is_less(old, operand) ? operand : old;
        case AtomicOp::read: break;
    }
    return old;
}

template <typename Bits>
AtomicValue apply_as(void* address, AtomicOp op, AtomicValue operand, AtomicValue compare) {
    static_assert(std::atomic_ref<Bits>::is_always_lock_free);
    const std::atomic_ref<Bits> word{*static_cast<Bits*>(address)};
    Bits seen = word.load();
    while (true) {
        const AtomicValue old{operand.type(), seen};
        const auto wanted = static_cast<Bits>(updated(old, op, operand, compare).bits());
        if (wanted == seen || word.compare_exchange_weak(seen, wanted)) return old;
    }
}

}  // namespace

void* word_in(const ry_buffer& range) {
    const ry_segment& segment = *range.segments;
    void* const address = static_cast<std::byte*>(segment.base) + range.offset;
    const bool is_whole = range.offset + range.length <= segment.length;
    return is_whole && reinterpret_cast<std::uintptr_t>(address) % range.length == 0 ? address : nullptr;
}

AtomicValue apply_atomic(void* word, AtomicOp op, AtomicValue operand, AtomicValue compare) {
    return size_of(operand.type()) == Bytes{sizeof(std::uint32_t)}
               ? apply_as<std::uint32_t>(word, op, operand, compare)
               : apply_as<std::uint64_t>(word, op, operand, compare);
}

}  // namespace railyard::engine

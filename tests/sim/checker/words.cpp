#include "tests/sim/checker/words.hpp"

#include <bit>
#include <cstring>
#include <type_traits>

namespace railyard::sim {

namespace {

template <typename Number>
Number reckon(AtomicOp op, Number old, Number operand) {
    if (op == AtomicOp::min) return operand < old ? operand : old;
    if (op == AtomicOp::max) return operand > old ? operand : old;
    if constexpr (std::is_floating_point_v<Number>) {
        return op == AtomicOp::sum ? old + operand : old * operand;
    } else {
        if (op == AtomicOp::bit_and) return old & operand;
        if (op == AtomicOp::bit_or) return old | operand;
        if (op == AtomicOp::bit_xor) return old ^ operand;
        Number wrapped{};
        if (op == AtomicOp::sum) __builtin_add_overflow(old, operand, &wrapped);
        if (op == AtomicOp::product) __builtin_mul_overflow(old, operand, &wrapped);
        return wrapped;
    }
}

template <typename Number, typename Bits>
AtomicValue replay_as(const Update& update, std::span<std::byte> word) {
    Bits old{};
    std::memcpy(&old, word.data(), sizeof old);
    auto stored = static_cast<Bits>(update.operand.bits());
    if (update.op == AtomicOp::read) {
        stored = old;
    } else if (update.op == AtomicOp::compare_and_swap) {
        if (old != update.compare.bits()) stored = old;
    } else if (update.op != AtomicOp::swap) {
        stored =
            std::bit_cast<Bits>(reckon(update.op, std::bit_cast<Number>(old), std::bit_cast<Number>(stored)));
    }
    std::memcpy(word.data(), &stored, sizeof stored);
    return {update.operand.type(), old};
}

}  // namespace

AtomicValue replay(const Update& update, std::span<std::byte> word) {
    switch (update.operand.type()) {
        case AtomicType::i32: return replay_as<std::int32_t, std::uint32_t>(update, word);
        case AtomicType::u32: return replay_as<std::uint32_t, std::uint32_t>(update, word);
        case AtomicType::i64: return replay_as<std::int64_t, std::uint64_t>(update, word);
        case AtomicType::u64: return replay_as<std::uint64_t, std::uint64_t>(update, word);
        default: return replay_as<double, std::uint64_t>(update, word);
    }
}

}  // namespace railyard::sim

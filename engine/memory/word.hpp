// Atomic access to a word of the user's memory.
//
// These are the processor's own atomics, though one loop serves a node: the user's threads, or another node
// of the process, may use the same word.
#pragma once

#include "railyard/atomic.hpp"
#include "railyard/lnd.h"

namespace railyard::engine {

/// Where the range is, if it is in one piece and aligned to its length, which is 4 or 8. Otherwise null.
[[nodiscard]] void* word_in(const ry_buffer& range);

/// Updates the word in one step, and gives what it held. The operation must be defined for the type.
AtomicValue apply_atomic(void* word, AtomicOp op, AtomicValue operand, AtomicValue compare = {});

}  // namespace railyard::engine

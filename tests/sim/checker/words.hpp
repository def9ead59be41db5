// What atomics must make of a buffer. It is worked out here without the engine's help, as a second opinion.
#pragma once

#include <cstddef>
#include <span>

#include "tests/sim/checker/records.hpp"

namespace railyard::sim {

/// Applies the update to a word of the operand's size, and gives the value that it had.
AtomicValue replay(const Update& update, std::span<std::byte> word);

}  // namespace railyard::sim

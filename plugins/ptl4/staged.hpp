// Drives a library by the standard API alone, which has no cancel, no descriptor, and calls that can block.
#pragma once

#include <memory>

#include "plugins/ptl4/adapter.hpp"

namespace railyard::ptl4 {

/// The library sees only copies of the user's memory, and is called only from the adapter's own threads:
/// `threads` for the peers, one for the receive buffers, and one that waits. Throws Failure.
[[nodiscard]] std::unique_ptr<Adapter> make_staged(std::unique_ptr<Library> library, unsigned threads);

}  // namespace railyard::ptl4

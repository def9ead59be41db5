// The `lo` net, by which a node talks to itself. It is an ordinary driver, only built in.
#pragma once

#include "railyard/lnd.h"

namespace railyard::engine {

[[nodiscard]] const ry_lnd& loopback_driver();

}  // namespace railyard::engine

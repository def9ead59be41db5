// A network of its own for a test, which needs no root and leaves the machine's alone.
#pragma once

#include <string>

namespace railyard::test {

/// Moves the process into new user, network and mount namespaces, as their root, with `lo` up and an empty
/// /run for `ip netns`. The first call must come while the process has one thread. Each later call gives
/// the calling thread a fresh network. Throws if the system refuses.
void enter_private_network();

/// Runs a command of sh, with the sbin folders on its path. Throws if it fails.
void shell(const std::string& command);

}  // namespace railyard::test

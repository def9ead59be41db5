// A stream of numbered blocks, through two nodes or through two commands. Each end has a thread.
#pragma once

#include "drill/load/job.hpp"
#include "railyard/node.hpp"

namespace railyard::drill {

// All throw Failure.
[[nodiscard]] std::unique_ptr<Role> start_writer(const Job& job, Node& node, const PeerId& reader,
                                                 Bytes window);
[[nodiscard]] std::unique_ptr<Role> start_reader(const Job& job, Node& node, Bytes window);
[[nodiscard]] std::unique_ptr<Role> start_piped_writer(const Job& job);
[[nodiscard]] std::unique_ptr<Role> start_piped_reader(const Job& job);

}  // namespace railyard::drill

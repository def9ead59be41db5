// The namespaces around a lab. The kernel removes all that is in them when this process ends, however it
// ends.
#pragma once

#include <functional>
#include <string>

#include "drill/lab/child.hpp"

namespace railyard::drill {

/// Where a lab keeps its own files.
inline constexpr const char* lab_folder = "/run/railyard-lab";

/// Returns in a child that is the first process of new PID, mount and network namespaces, and their root.
/// The caller, which must have one thread, only passes on what `stop_signals`, a signalfd, brings, and exits
/// as the child does. Throws Failure.
void enter_lab(int stop_signals);

/// Runs a program in the lab that was just entered, and gives its exit status. Throws Failure.
[[nodiscard]] int run_in_lab(const Words& words, int stop_signals);

/// Throws Failure unless this process is in a lab's own network namespace, which holds the switches.
void require_lab();

/// Does `work` with the calling thread in another network namespace of the lab. Throws Failure.
void visit_namespace(const std::string& name, const std::function<void()>& work);
/// Moves this process there for good, with that namespace's own /sys. Throws Failure.
void settle_in_namespace(const std::string& name);

/// Throws Failure.
void write_text(const std::string& path, std::string_view text);

}  // namespace railyard::drill

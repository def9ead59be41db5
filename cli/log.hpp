// Log lines, written by a thread of their own so that the node's loop never waits for a terminal or a pipe.
#pragma once

#include <memory>
#include <string_view>

#include "cli/console.hpp"
#include "railyard/node.hpp"

namespace railyard::cli {

class Log {
public:
    Log(Console& console, LogLevel least);
    /// Writes what is still queued.
    ~Log();

    /// From any thread. In a full queue, the oldest line gives way.
    void write(LogLevel level, std::string_view text) const;

private:
    struct Queue;
    std::unique_ptr<Queue> queue_;
};

}  // namespace railyard::cli

// The user's log, at a rate that a flapping rail or a hostile peer cannot raise.
#pragma once

#include <cstdint>
#include <string_view>

#include "railyard/node.hpp"

namespace railyard::engine {

class Log {
public:
    /// `now` is the node's clock, which outlives the log.
    Log(LogSink sink, const TimePoint& now);

    void write(LogLevel level, std::string_view text);

private:
    /// Debug lines have a budget of their own, so that they never crowd out a warning.
    struct Budget {
        TimePoint spent_until = TimePoint::min();
        std::uint64_t left_out = 0;
    };

    LogSink sink_;
    const TimePoint& now_;
    Budget debug_;
    Budget other_;
};

}  // namespace railyard::engine

#include "engine/base/log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace railyard::engine {
namespace {

constexpr Duration line_cost = 100ms;
constexpr int burst_lines = 100;

}  // namespace

Log::Log(LogSink sink, const TimePoint& now) : sink_{std::move(sink)}, now_{now} {}

void Log::write(LogLevel level, std::string_view text) {
    if (!sink_) return;
    Budget& budget = level == LogLevel::debug ? debug_ : other_;
    if (budget.spent_until > now_ + line_cost * burst_lines) {
        ++budget.left_out;
        return;
    }
    budget.spent_until = std::max(budget.spent_until, now_) + line_cost;
    if (budget.left_out == 0) {
        sink_(level, text);
    } else {
        sink_(level,
              fmt::format("{} ({} earlier lines were left out)", text, std::exchange(budget.left_out, 0)));
    }
}

}  // namespace railyard::engine

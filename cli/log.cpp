#include "cli/log.hpp"

#include <spdlog/async_logger.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/base_sink.h>

namespace railyard::cli {
namespace {

constexpr std::size_t queued_lines = 1024;

spdlog::level::level_enum to_spdlog(LogLevel level) {
    switch (level) {
        case LogLevel::debug: return spdlog::level::debug;
        case LogLevel::info: return spdlog::level::info;
        case LogLevel::warning: return spdlog::level::warn;
        case LogLevel::error: break;
    }
    return spdlog::level::err;
}

class ConsoleSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
public:
    explicit ConsoleSink(Console& console) : console_{console} {}

private:
    void sink_it_(const spdlog::details::log_msg& message) override {
        spdlog::memory_buf_t line;
        formatter_->format(message, line);
        console_.print({line.data(), line.size() - 1});  // Less its newline.
    }
    void flush_() override {}

    Console& console_;
};

}  // namespace

struct Log::Queue {
    std::shared_ptr<spdlog::details::thread_pool> thread;
    std::shared_ptr<spdlog::async_logger> logger;
};

Log::Log(Console& console, LogLevel least) : queue_{std::make_unique<Queue>()} {
    queue_->thread = std::make_shared<spdlog::details::thread_pool>(queued_lines, 1);
    queue_->logger =
        std::make_shared<spdlog::async_logger>("railyard", std::make_shared<ConsoleSink>(console),
                                               queue_->thread, spdlog::async_overflow_policy::overrun_oldest);
    queue_->logger->set_pattern("%H:%M:%S.%e %l: %v");
    queue_->logger->set_level(to_spdlog(least));
}

Log::~Log() = default;

void Log::write(LogLevel level, std::string_view text) const {
    queue_->logger->log(spdlog::source_loc{}, to_spdlog(level),
                        spdlog::string_view_t{text.data(), text.size()});
}

}  // namespace railyard::cli

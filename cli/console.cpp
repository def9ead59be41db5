#include "cli/console.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

namespace railyard::cli {
namespace {

constexpr int patience_ms = 500;

winsize terminal_size() {
    winsize size{};
    if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 && size.ws_col != 0) return size;
    return {24, 80, 0, 0};
}

}  // namespace

bool Console::is_interactive() {
    const char* kind = std::getenv("TERM");
    if (::isatty(STDERR_FILENO) == 0 || (kind != nullptr && std::string_view{kind} == "dumb")) return false;
    const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);  // Fails if it is not our controlling terminal.
    return foreground <= 0 || foreground == ::getpgrp();
}

void Console::print(std::string_view line) {
    const std::scoped_lock lock{mutex_};
    const std::string notice =
        lines_dropped_ == 0 ? ""
                            : fmt::format("({} lines were dropped while nobody read them)\n", lines_dropped_);
    lines_dropped_ = redraw(fmt::format("{}{}\n", notice, line)) ? 0 : lines_dropped_ + 1;
}

void Console::show_panel(std::vector<std::string> lines) {
    const std::scoped_lock lock{mutex_};
    panel_ = std::move(lines);
    // A line that wraps or scrolls away could not be erased.
    const winsize size = terminal_size();
    panel_.resize(std::min<std::size_t>(panel_.size(), size.ws_row - 1U));
    for (std::string& line : panel_) line.resize(std::min<std::size_t>(line.size(), size.ws_col - 1U));
    redraw("");
}

bool Console::redraw(const std::string& above) {
    // In the background, the rows above the cursor are no longer ours.
    if ((rows_drawn_ != 0 || !panel_.empty()) && !is_interactive()) {
        panel_.clear();
        rows_drawn_ = 0;
    }
    std::string text = rows_drawn_ == 0 ? above : fmt::format("\r\x1b[{}A\x1b[J{}", rows_drawn_, above);
    for (const std::string& line : panel_) text += line + "\n";
    if (!write(text)) return false;
    rows_drawn_ = panel_.size();
    return true;
}

bool Console::write(std::string_view text) {
    while (!text.empty()) {
        pollfd room{STDERR_FILENO, POLLOUT, 0};
        is_stalled_ = ::poll(&room, 1, is_stalled_ ? 0 : patience_ms) == 0;
        if (is_stalled_) return false;
        const ssize_t count =
            ::write(STDERR_FILENO, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
        if (count < 0 && errno != EINTR && errno != EAGAIN) return false;
        text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    return true;
}

}  // namespace railyard::cli

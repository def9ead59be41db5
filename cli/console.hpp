// Standard error: lines that scroll, above a panel that is redrawn in place.
#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace railyard::cli {

/// Any thread may use it. If nobody reads standard error, it waits once, briefly, and then drops lines.
class Console {
public:
    /// Whether standard error is a terminal that can redraw, with this process in its foreground.
    [[nodiscard]] static bool is_interactive();

    void print(std::string_view line);
    /// Replaces the panel. No lines remove it.
    void show_panel(std::vector<std::string> lines);

private:
    /// Writes `above`, with the panel moved below it.
    bool redraw(const std::string& above);
    bool write(std::string_view text);

    std::mutex mutex_;
    std::vector<std::string> panel_;
    std::size_t rows_drawn_ = 0;
    std::size_t lines_dropped_ = 0;
    bool is_stalled_ = false;
};

}  // namespace railyard::cli

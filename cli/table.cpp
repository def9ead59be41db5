#include "cli/table.hpp"

#include <algorithm>
#include <cctype>

namespace railyard::cli {

std::string show_table(const std::vector<Row>& rows, const std::string& indent) {
    constexpr std::size_t gap = 2;
    std::vector<std::size_t> widths;
    for (const Row& row : rows) {
        widths.resize(std::max(widths.size(), row.size()), 1);
        for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], row[at].size());
    }
    std::string text;
    for (const Row& row : rows) {
        text += indent;
        for (std::size_t at = 0; at < row.size(); ++at) {
            std::string cell = row[at].empty() ? "-" : row[at];
            std::ranges::replace_if(cell, [](unsigned char each) { return std::iscntrl(each) != 0; }, '?');
            if (at + 1 < row.size()) cell.resize(widths[at] + gap, ' ');
            text += cell;
        }
        text += '\n';
    }
    return text;
}

}  // namespace railyard::cli

// Columns of text, for people.
#pragma once

#include <string>
#include <vector>

namespace railyard::cli {

using Row = std::vector<std::string>;

/// One line for each row, with the columns aligned. An empty cell shows as a dash, and a control character
/// as a question mark.
[[nodiscard]] std::string show_table(const std::vector<Row>& rows, const std::string& indent = {});

}  // namespace railyard::cli

// Users' text inside HTML, XML and a terminal.
#pragma once

#include <string>
#include <string_view>

namespace railyard::drill {

/// Control characters, but for a line feed, and bytes that are not UTF-8 become question marks.
[[nodiscard]] std::string printable(std::string_view text);
/// The same, and fit for an element or a quoted attribute.
[[nodiscard]] std::string escaped(std::string_view text);

}  // namespace railyard::drill

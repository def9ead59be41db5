// The small parts of LNet's syntax that all its files share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conf/node_settings.hpp"
#include "wire/blanks.hpp"

namespace railyard::importer {

using wire::blanks, wire::trimmed;

/// Throws Failure, as do all the readers of this room at their first fault.
[[noreturn]] void refuse(std::string place, std::string cause, std::string cure);

/// Refuses what a web page or a word processor puts in place of plain text.
void refuse_typography(std::string_view code, const std::string& place);

[[nodiscard]] std::string lower_case(std::string_view text);
/// Removes it from `text`, with its end.
std::string_view take_line(std::string_view& text);
/// At each of `marks` outside brackets and parentheses. No piece is empty.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view marks);

/// As the kernel reads one: after `0x` it is hex, and after `0` octal.
[[nodiscard]] std::optional<std::int64_t> to_integer(std::string_view text);
/// An integer if it is one, and else the text.
[[nodiscard]] conf::Scalar to_scalar(std::string_view text);

/// The kernel refuses `[1-8/2]` in `routes=`, whose step misses its end. lnetctl takes it.
enum class Steps : std::uint8_t { loose, exact };

/// A text for each choice from its brackets, the leftmost changing slowest. They may hold words too, as in
/// `[tcp,o2ib1]`. More than `most` texts, or `things`, are refused before any is made.
[[nodiscard]] std::vector<std::string> expand(std::string_view text, Steps steps, std::size_t most,
                                              std::string_view things, const std::string& place);

}  // namespace railyard::importer

// The parts that messages about a configuration are made of.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/error.hpp"

namespace railyard::conf {

[[nodiscard]] Error bad_config(std::string place, std::string cause, std::string cure);

/// The user's text in quotes, with control characters spelled out, and cut short if it is very long.
[[nodiscard]] std::string quote(std::string_view text);

/// Whether quote() leaves it as it is, so that a parser's message which repeats it may be shown.
[[nodiscard]] bool is_quotable(std::string_view text);

/// "a, b, c"
[[nodiscard]] std::string join(std::span<const std::string> names);

/// An empty list has no items; "a," has two.
[[nodiscard]] std::vector<std::string> between_commas(std::string_view list);

/// The most similar name, if `written` could be a slip for it.
[[nodiscard]] std::optional<std::string> nearest(std::string_view written,
                                                 std::span<const std::string> names);

/// "did you mean 'a'?" where one is near, and else "use one of a, b, c".
[[nodiscard]] std::string suggest(std::string_view written, std::span<const std::string> names);

/// Refuses what a word processor puts in place of a space or a quote. `what` names the text.
[[nodiscard]] Result<void> check_typography(std::string_view text, std::string_view what,
                                            const std::string& place);

}  // namespace railyard::conf

#include "conf/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <vector>

namespace railyard::conf {
namespace {

constexpr std::size_t longest_quote = 128;

bool same_letter(char a, char b) {
    return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

/// Letters added, dropped, changed or swapped with their neighbour. Case is free.
std::size_t slips_between(std::string_view a, std::string_view b) {
    std::vector slips(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
    for (std::size_t i = 0; i <= a.size(); ++i) {
        for (std::size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                slips[i][j] = i + j;
                continue;
            }
            const std::size_t changed = slips[i - 1][j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
            slips[i][j] = std::min({changed, slips[i - 1][j] + 1, slips[i][j - 1] + 1});
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
                slips[i][j] = std::min(slips[i][j], slips[i - 2][j - 2] + 1);
            }
        }
    }
    return slips[a.size()][b.size()];
}

}  // namespace

Error bad_config(std::string place, std::string cause, std::string cure) {
    return {Errc::bad_config, std::move(cause), std::move(cure), std::move(place)};
}

std::string quote(std::string_view text) {
    std::string shown = "'";
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        const bool inside_character = (byte & 0xc0U) == 0x80U;
        if (shown.size() > longest_quote + (inside_character ? 3 : 0)) return shown + "...'";
        shown += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
    }
    return shown + "'";
}

bool is_quotable(std::string_view text) { return quote(text) == fmt::format("'{}'", text); }

std::string join(std::span<const std::string> names) {
    std::string text;
    for (const std::string& name : names) text += (&name == names.data() ? "" : ", ") + name;
    return text;
}

std::vector<std::string> between_commas(std::string_view list) {
    std::vector<std::string> items(list.empty() ? 0 : 1);
    for (const char letter : list) {
        if (letter == ',') {
            items.emplace_back();
        } else {
            items.back() += letter;
        }
    }
    return items;
}

std::optional<std::string> nearest(std::string_view written, std::span<const std::string> names) {
    if (written.size() > longest_quote) return std::nullopt;
    std::optional<std::string> best;
    std::size_t to_beat = std::max<std::size_t>(1, written.size() / 3) + 1;
    for (const std::string& name : names) {
        if (const std::size_t slips = slips_between(written, name); slips < to_beat) {
            best = name;
            to_beat = slips;
        }
    }
    return best;
}

std::string suggest(std::string_view written, std::span<const std::string> names) {
    if (const auto name = nearest(written, names)) return fmt::format("did you mean '{}'?", *name);
    return names.empty() ? "remove it" : "use one of " + join(names);
}

Result<void> check_typography(std::string_view text, std::string_view what, const std::string& place) {
    const auto has = [&](std::string_view mark) { return text.find(mark) != std::string_view::npos; };
    if (has("\u00a0"))
        return bad_config(place, std::string{what} + " holds a no-break space", "use plain spaces");
    if (has("\u201c") || has("\u201d") || has("\u2018") || has("\u2019")) {
        return bad_config(place, std::string{what} + " holds a curly quote, which counts as text",
                          "use straight double quotes");
    }
    return {};
}

}  // namespace railyard::conf

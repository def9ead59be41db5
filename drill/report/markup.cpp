#include "drill/report/markup.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace railyard::drill {
namespace {

/// The length of the first character, or zero if XML or a terminal would not take it.
std::size_t printable_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) return (lead >= ' ' && lead != 0x7f) || lead == '\n' ? 1 : 0;
    if (length == 1 || length > 4 || length > text.size()) return 0;
    std::uint32_t code = lead & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if ((static_cast<unsigned char>(next) & 0xc0U) != 0x80) return 0;
        code = code << 6U | (static_cast<unsigned char>(next) & 0x3fU);
    }
    const std::uint32_t least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
    const bool is_excluded =
        (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
    return code >= least && !is_excluded ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const std::size_t length = printable_length(text);
        shown += length != 0 ? text.substr(0, length) : "?";
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return shown;
}

std::string escaped(std::string_view text) {
    std::string markup;
    for (const char letter : printable(text)) {
        switch (letter) {
            case '&': markup += "&amp;"; break;
            case '<': markup += "&lt;"; break;
            case '>': markup += "&gt;"; break;
            case '"': markup += "&quot;"; break;
            default: markup += letter;
        }
    }
    return markup;
}

}  // namespace railyard::drill

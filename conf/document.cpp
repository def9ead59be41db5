#include "conf/document.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "conf/text_file.hpp"
#include "conf/wording.hpp"

namespace railyard::conf {
namespace {

/// The position of the last character of the string or comment that starts at `at`.
std::size_t end_of_quoted(std::string_view text, std::size_t at) {
    const char mark = text[at];
    if (mark == '#') return std::min(text.find('\n', at), text.size()) - 1;
    const std::string triple(3, mark);
    const bool multi_line = text.substr(at).starts_with(triple);
    for (at += multi_line ? 3 : 1; at < text.size(); ++at) {
        if (mark == '"' && text[at] == '\\') {
            ++at;
        } else if (!multi_line && (text[at] == mark || text[at] == '\n')) {
            return at;
        } else if (multi_line && text.substr(at).starts_with(triple)) {
            return std::min(text.find_first_not_of(mark, at), text.size()) - 1;
        }
    }
    return text.size();
}

/// TOML++ recurses once for each part of a dotted key, and sets no limit on them or on its memory.
Result<void> check_limits(std::string_view text, std::string_view name) {
    std::size_t brackets = 0;
    std::size_t dots = 0;
    std::size_t values = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        switch (text[at]) {
            case '#':
            case '"':
            case '\'': at = end_of_quoted(text, at); continue;
            case '[':
            case '{': ++brackets, ++values; break;
            case ']':
            case '}': brackets -= std::min<std::size_t>(brackets, 1); break;
            case '.': ++dots, ++values; break;
            case ',':
            case '=': dots = 0, ++values; break;
            case '\n': dots = 0; break;
            default: continue;
        }
        if (brackets <= max_nesting && dots < max_nesting && values <= max_values) continue;
        return bad_config(fmt::format("{}:{}", name, 1 + std::ranges::count(text.substr(0, at), '\n')),
                          values > max_values
                              ? fmt::format("it has more than the limit of {} values", max_values)
                              : fmt::format("it nests deeper than the limit of {} levels", max_nesting),
                          "check that this is the right file, and that its brackets are closed");
    }
    return {};
}

Value convert(const toml::node& node) {
    Value value{.line = node.source().begin.line};
    if (const auto* table = node.as_table()) {
        for (const auto& [key, item] : *table) {
            value.items.push_back(convert(item));
            value.items.back().key = key.str();
        }
        std::ranges::stable_sort(value.items, {}, &Value::line);
    } else if (const auto* list = node.as_array()) {
        value.kind = Value::Kind::list;
        value.items.reserve(list->size());
        for (const toml::node& item : *list) value.items.push_back(convert(item));
    } else if (const auto* text = node.as_string()) {
        value.kind = Value::Kind::text;
        value.text = text->get();
    } else if (const auto* integer = node.as_integer()) {
        value.kind = Value::Kind::integer;
        value.number = integer->get();
    } else if (const auto* boolean = node.as_boolean()) {
        value.kind = Value::Kind::boolean;
        value.number = boolean->get() ? 1 : 0;
    } else if (const auto* fraction = node.as_floating_point()) {
        value.kind = Value::Kind::fraction;
        value.fraction = fraction->get();
    } else {
        value.kind = Value::Kind::date;
    }
    return value;
}

std::string_view line_of(std::string_view text, std::size_t number) {
    for (; number > 1 && text.find('\n') != std::string_view::npos; --number) {
        text.remove_prefix(text.find('\n') + 1);
    }
    return text.substr(0, text.find_first_of("\r\n"));
}

Error syntax_error(const toml::parse_error& error, std::string_view text, std::string_view name) {
    const std::string place = fmt::format("{}:{}", name, error.source().begin.line);
    if (error.description().find("utf-8") != std::string_view::npos) {
        return bad_config(place, "its encoding is not UTF-8, at or soon after this line", "save it as UTF-8");
    }
    if (text.find('\n') == std::string_view::npos && text.find('\r') != std::string_view::npos) {
        return bad_config(place, "its lines end in CR alone", "save it with LF or CRLF");
    }
    const std::string_view line = line_of(text, error.source().begin.line);
    const bool has_no_break_space = line.find("\u00a0") != std::string_view::npos;
    return bad_config(
        place, fmt::format("this is not valid TOML: {}", error.description()),
        fmt::format("look at column {} of {}; {}", error.source().begin.column, quote(line),
                    has_no_break_space ? "it holds a no-break space, where TOML takes only plain ones"
                                       : "a line reads like name = \"tcp\", with straight quotes"));
}

}  // namespace

std::string Value::describe() const {
    switch (kind) {
        case Kind::table: return "a table";
        case Kind::list: return "a list";
        case Kind::text: return "the text " + quote(text);
        case Kind::integer: return fmt::format("the number {}", number);
        case Kind::boolean: return number != 0 ? "true" : "false";
        case Kind::fraction: return "a number with a fraction";
        case Kind::date: return "a date or time";
    }
    return {};
}

Result<Value> parse_toml(std::string_view bytes, std::string_view name) {
    const auto text = as_text(bytes, name);
    if (!text) return text.error();
    if (const auto checked = check_limits(*text, name); !checked) return checked.error();
    try {
        return convert(toml::parse(*text));
    } catch (const toml::parse_error& error) {
        return syntax_error(error, *text, name);
    }
}

}  // namespace railyard::conf

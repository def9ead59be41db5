#include "importer/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "conf/wording.hpp"
#include "wire/nid_range.hpp"

namespace railyard::importer {
namespace {

/// Of a net or a NID once it is expanded, so that many copies of a long text cannot fill the memory.
constexpr std::size_t longest_word = 300;

class Expansion {
public:
    Expansion(std::string_view text, Steps steps, std::size_t most, std::string_view things,
              const std::string& place)
        : text_{text}, steps_{steps}, most_{most}, things_{things}, place_{place} {}

    [[nodiscard]] std::vector<std::string> texts() const {
        std::vector<std::string> texts(1);
        for (std::string_view rest = text_; !rest.empty();) {
            const std::size_t length = rest.front() == '[' ? rest.find(']') + 1 : rest.find('[');
            if (length == 0) {
                refuse(place_, fmt::format("the range in {} has no ']'", conf::quote(text_)), "close it");
            }
            const std::string_view part = rest.substr(0, length);
            rest.remove_prefix(part.size());
            const auto choices =
                part.front() == '[' ? choices_in(part, most_ / texts.size()) : std::vector{std::string{part}};
            std::vector<std::string> longer;
            for (const std::string& start : texts) {
                for (const std::string& choice : choices) {
                    if (start.size() + choice.size() > longest_word) refuse_length();
                    longer.push_back(start + choice);
                }
            }
            texts = std::move(longer);
        }
        return texts;
    }

private:
    [[nodiscard]] std::vector<std::string> choices_in(std::string_view bracket, std::size_t room) const {
        std::vector<std::string> choices;
        for (std::string_view rest = bracket.substr(1); !rest.empty();) {
            const std::size_t end = rest.find_first_of(",]");
            const std::string_view item = trimmed(rest.substr(0, end));
            rest.remove_prefix(end + 1);
            if (item.empty()) refuse_range(bracket, "has an empty item", "remove the stray comma");
            if (std::isdigit(static_cast<unsigned char>(item.front())) == 0 ||
                item.find('-') == std::string_view::npos) {
                if (choices.size() == room) refuse_size();
                choices.emplace_back(item);
                continue;
            }
            const wire::NumberRange run = run_of(item, bracket);
            if (run.size() > room - choices.size()) refuse_size();
            for (const std::uint32_t number : run.list()) choices.push_back(std::to_string(number));
        }
        return choices;
    }

    /// `4-6` or `10-20/5`
    [[nodiscard]] wire::NumberRange run_of(std::string_view item, std::string_view bracket) const {
        const auto parse = [](std::string_view text) {
            return wire::NumberRange::parse(fmt::format("[{}]", text), UINT32_MAX);
        };
        auto run = parse(item);
        if (!run) {
            refuse_range(bracket,
                         item.size() + 2 == bracket.size() && run.error().cause.ends_with("backwards")
                             ? "runs backwards"
                             : fmt::format("has the item {}, which is not valid", conf::quote(item)),
                         "write LOW-HIGH or LOW-HIGH/STEP, the lower number first, as in [1,4-6,10-20/5]");
        }
        const std::size_t dash = item.find('-');
        const std::uint32_t last = parse(item.substr(dash + 1, item.find('/') - dash - 1))->list().front();
        if (steps_ == Steps::exact && !run->contains(last)) {
            refuse_range(bracket, "has a step that misses its end",
                         "end it on a step, as in [1-7/2]; the kernel refuses it too");
        }
        return *std::move(run);
    }

    [[noreturn]] void refuse_range(std::string_view bracket, std::string_view fault, std::string cure) const {
        refuse(place_, fmt::format("the range {} in {} {}", conf::quote(bracket), conf::quote(text_), fault),
               std::move(cure));
    }

    [[noreturn]] void refuse_size() const {
        refuse(place_,
               fmt::format("the range {} expands to more than the limit of {} {}", conf::quote(text_), most_,
                           things_),
               "name only those that exist");
    }

    [[noreturn]] void refuse_length() const {
        refuse(place_,
               fmt::format("{} is longer than the limit of {} bytes", conf::quote(text_), longest_word),
               "look for a missing blank");
    }

    std::string_view text_;
    Steps steps_;
    std::size_t most_;
    std::string_view things_;
    const std::string& place_;
};

}  // namespace

void refuse(std::string place, std::string cause, std::string cure) {
    throw Failure{conf::bad_config(std::move(place), std::move(cause), std::move(cure))};
}

void refuse_typography(std::string_view code, const std::string& place) {
    conf::check_typography(code, "this line", place).value();
}

std::string lower_case(std::string_view text) {
    std::string lower{text};
    for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lower;
}

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    return line;
}

std::vector<std::string_view> split(std::string_view text, std::string_view marks) {
    std::vector<std::string_view> pieces;
    std::size_t start = 0;
    std::size_t depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '[' || text[at] == '(') ++depth;
        if ((text[at] == ']' || text[at] == ')') && depth > 0) --depth;
        if (depth > 0 || marks.find(text[at]) == std::string_view::npos) continue;
        if (at > start) pieces.push_back(text.substr(start, at - start));
        start = at + 1;
    }
    if (start < text.size()) pieces.push_back(text.substr(start));
    return pieces;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
    const bool is_negative = text.starts_with('-');
    if (is_negative || text.starts_with('+')) text.remove_prefix(1);
    const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
    if (is_hex) text.remove_prefix(2);
    const int base = text.starts_with('0') ? 8 : 10;
    std::int64_t number = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, is_hex ? 16 : base);
    if (error != std::errc{} || end != text.data() + text.size() || number < 0) return std::nullopt;
    return is_negative ? -number : number;
}

conf::Scalar to_scalar(std::string_view text) {
    if (const auto number = to_integer(text)) return *number;
    return std::string{text};
}

std::vector<std::string> expand(std::string_view text, Steps steps, std::size_t most, std::string_view things,
                                const std::string& place) {
    return Expansion{text, steps, most, things, place}.texts();
}

}  // namespace railyard::importer

#include "importer/shell.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conf/wording.hpp"
#include "importer/words.hpp"

namespace railyard::importer {
namespace {

class ShellWords {
public:
    explicit ShellWords(const File& file) : file_{file}, rest_{file.text} {}

    /// The next word outside comments, with its quotes gone, as the value of an assignment with no name.
    [[nodiscard]] std::optional<Assignment> next() {
        while (!rest_.empty() && (ends_word(rest_.front()) || rest_.front() == '#')) {
            if (take() == '#') rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
        }
        if (rest_.empty()) return std::nullopt;
        Assignment word{.name = {}, .value = {}, .place = file_.place(line_)};
        char open = 0;
        while (!rest_.empty() && (open != 0 || !ends_word(rest_.front()))) {
            const char letter = take();
            if (letter == open) {
                open = 0;
            } else if (open == 0 && (letter == '"' || letter == '\'')) {
                open = letter;
            } else if (letter == '\\' && open != '\'' && !rest_.empty()) {
                if (const char escaped = take(); escaped != '\n') word.value += escaped;
            } else {
                word.needs_shell = word.needs_shell || (open != '\'' && (letter == '$' || letter == '`'));
                word.value += letter;
            }
        }
        if (open != 0)
            refuse(word.place, fmt::format("the quote in {} is never closed", conf::quote(word.value)),
                   "close it");
        return word;
    }

private:
    static bool ends_word(char letter) {
        return letter == ';' || blanks.find(letter) != std::string_view::npos;
    }

    char take() {
        if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
        const char letter = rest_.front() == '\r' ? '\n' : rest_.front();
        rest_.remove_prefix(1);
        if (letter == '\n') ++line_;
        return letter;
    }

    const File& file_;
    std::string_view rest_;
    std::size_t line_ = 1;
};

}  // namespace

std::vector<Assignment> read_assignments(const File& file, Notes& notes) {
    constexpr std::string_view name_letters =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    std::vector<Assignment> assignments;
    ShellWords words{file};
    while (auto word = words.next()) {
        const std::size_t equals = word->value.find_first_not_of(name_letters);
        if (equals == 0 || equals == std::string::npos || word->value[equals] != '=') {
            refuse_typography(word->value, word->place);
            if (word->value != "export")
                notes.add({word->place, fmt::format("{} is ignored, since it is not NAME=VALUE",
                                                    conf::quote(word->value))});
            continue;
        }
        word->name = word->value.substr(0, equals);
        word->value.erase(0, equals + 1);
        const auto earlier = std::ranges::find(assignments, word->name, &Assignment::name);
        if (earlier != assignments.end()) {
            *earlier = *std::move(word);
        } else if (assignments.size() < max_items) {
            assignments.push_back(*std::move(word));
        } else {
            refuse(word->place, fmt::format("it has more than the limit of {} variables", max_items),
                   "check that this is the right file");
        }
    }
    return assignments;
}

}  // namespace railyard::importer

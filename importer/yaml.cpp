#include "importer/yaml.hpp"

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <map>
#include <new>
#include <set>
#include <utility>

#include "conf/wording.hpp"
#include "importer/words.hpp"

namespace railyard::importer {
namespace {

using conf::Value;

std::string_view view_of(const yaml_char_t* text) {
    return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

/// A long text counts as several values.
std::size_t weight_of(const Value& value) {
    std::size_t weight = 1 + (value.key.size() + value.text.size()) / sizeof(Value);
    for (const Value& item : value.items) weight += weight_of(item);
    return weight;
}

std::size_t depth_of(const Value& value) {
    std::size_t depth = 0;
    for (const Value& item : value.items) depth = std::max(depth, 1 + depth_of(item));
    return depth;
}

class YamlParser {
public:
    YamlParser(const File& file, bool (*is_wanted)(std::string_view)) : file_{file}, is_wanted_{is_wanted} {
        if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc{};
        yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(file.text.data()),
                                     file.text.size());
    }
    YamlParser(const YamlParser&) = delete;
    YamlParser& operator=(const YamlParser&) = delete;
    ~YamlParser() {
        yaml_event_delete(&event_);
        yaml_parser_delete(&parser_);
    }

    [[nodiscard]] Value documents() {
        Value all{.kind = Value::Kind::list};
        while (next() != YAML_STREAM_END_EVENT) {
            if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
            next();
            all.items.push_back(read(0));
        }
        return all;
    }

private:
    yaml_event_type_t next() {
        yaml_event_delete(&event_);
        if (yaml_parser_parse(&parser_, &event_) == 0) refuse_syntax();
        return event_.type;
    }

    /// The value that starts at the current event.
    Value read(std::size_t depth) {
        check_depth(depth);
        if (++values_ > conf::max_values)
            refuse_limit(fmt::format("it has more than the limit of {} values", conf::max_values));
        if (event_.type == YAML_ALIAS_EVENT) return read_alias(depth);
        Value value{.line = static_cast<std::uint32_t>(event_.start_mark.line + 1)};
        std::string anchor;
        if (event_.type == YAML_SCALAR_EVENT) {
            anchor = view_of(event_.data.scalar.anchor);
            value.kind = Value::Kind::text;
            value.text = plain_scalar();
            if (event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                (value.text == "~" || value.text == "null"))
                value.text.clear();
        } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
            anchor = view_of(event_.data.sequence_start.anchor);
            value.kind = Value::Kind::list;
            while (next() != YAML_SEQUENCE_END_EVENT) value.items.push_back(read(depth + 1));
        } else {
            anchor = view_of(event_.data.mapping_start.anchor);
            while (next() != YAML_MAPPING_END_EVENT) read_member(value, depth + 1);
            merge_keys(value);
        }
        if (!anchor.empty()) anchors_[anchor] = copy_of(value);
        return value;
    }

    void read_member(Value& table, std::size_t depth) {
        if (event_.type != YAML_SCALAR_EVENT) {
            static_cast<void>(read(depth));  // Nesting without end is the likelier cause.
            refuse(place(), "a key is not plain text", "if this is a template, fill it in first");
        }
        if (!is_wanted_(scalar())) {
            pass_over(depth);
            return;
        }
        std::string key = plain_scalar();
        const auto line = static_cast<std::uint32_t>(event_.start_mark.line + 1);
        next();
        Value value = read(depth);
        value.key = std::move(key);
        value.line = line;
        table.items.push_back(std::move(value));
    }

    /// `<<` brings in the keys of other tables, but for those that the table has already.
    static void merge_keys(Value& table) {
        const auto is_merge = [](const Value& item) { return item.key == "<<"; };
        if (std::ranges::none_of(table.items, is_merge)) return;
        std::vector<Value> sources;
        std::set<std::string> known;
        for (Value& item : std::exchange(table.items, {})) {
            if (!is_merge(item)) {
                known.insert(item.key);
                table.items.push_back(std::move(item));
            } else if (item.kind == Value::Kind::list) {
                std::ranges::move(item.items, std::back_inserter(sources));
            } else {
                sources.push_back(std::move(item));
            }
        }
        for (Value& source : sources) {
            for (Value& item : source.items) {
                if (known.insert(item.key).second) table.items.push_back(std::move(item));
            }
        }
    }

    void pass_over(std::size_t depth) {
        std::size_t open = 0;
        do {
            const yaml_event_type_t type = next();
            if (type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT)
                check_depth(depth + open++);
            if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT) --open;
        } while (open > 0);
    }

    Value read_alias(std::size_t depth) {
        const std::string name{view_of(event_.data.alias.anchor)};
        const auto anchor = anchors_.find(name);
        if (anchor == anchors_.end()) {
            refuse(place(), fmt::format("the alias {} names no anchor", conf::quote("*" + name)),
                   "put a value that starts with * in quotes");
        }
        check_depth(depth + depth_of(anchor->second));
        return copy_of(anchor->second);
    }

    /// Few scalars are anything but ASCII, so only those cost the making of a place.
    [[nodiscard]] std::string plain_scalar() const {
        const auto is_wide = [](char letter) { return static_cast<unsigned char>(letter) >= 0x80; };
        if (std::ranges::any_of(scalar(), is_wide)) refuse_typography(scalar(), place());
        return std::string{scalar()};
    }

    Value copy_of(const Value& value) {
        aliased_ += weight_of(value);
        if (aliased_ > max_aliased_values) {
            refuse_limit(fmt::format("its anchors and aliases expand to more than the limit of {} values",
                                     max_aliased_values));
        }
        return value;
    }

    void check_depth(std::size_t depth) const {
        if (depth > conf::max_nesting)
            refuse_limit(fmt::format("it nests deeper than the limit of {} levels", conf::max_nesting));
    }

    [[nodiscard]] std::string_view scalar() const {
        return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
    }

    [[nodiscard]] std::string place() const { return file_.place(event_.start_mark.line + 1); }

    [[noreturn]] void refuse_limit(std::string cause) const {
        refuse(place(), std::move(cause), "check that this is the right file");
    }

    [[noreturn]] void refuse_syntax() const {
        const std::string_view problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
        if (parser_.error == YAML_READER_ERROR) {
            const auto line = 1 + std::ranges::count(file_.text.substr(0, parser_.problem_offset), '\n');
            refuse(file_.place(static_cast<std::size_t>(line)),
                   fmt::format("its encoding is not plain UTF-8 text: {}", problem), "save it as UTF-8");
        }
        std::string_view rest = file_.text;
        std::string_view before;
        std::string_view line;
        for (std::size_t number = 0; number <= parser_.problem_mark.line; ++number)
            before = std::exchange(line, take_line(rest));
        // The parser may notice only on the next line.
        refuse_typography(before.substr(0, before.find('#')), file_.place(parser_.problem_mark.line));
        refuse_typography(line.substr(0, line.find('#')), file_.place(parser_.problem_mark.line + 1));
        std::string_view hint = "the keys of one entry must line up";
        if (line.find('*') != std::string_view::npos || line.find('[') != std::string_view::npos)
            hint = "a value that starts with * or [ needs quotes";
        if (line.find('\t') != std::string_view::npos)
            hint = "it holds a tab, and YAML indents only with spaces";
        refuse(file_.place(parser_.problem_mark.line + 1), fmt::format("this is not valid YAML: {}", problem),
               fmt::format("look at column {} of {}; {}", parser_.problem_mark.column + 1, conf::quote(line),
                           hint));
    }

    const File& file_;
    bool (*is_wanted_)(std::string_view);
    yaml_parser_t parser_{};
    yaml_event_t event_{};
    std::map<std::string, Value> anchors_;
    std::size_t values_ = 0;
    std::size_t aliased_ = 0;
};

}  // namespace

conf::Value parse_yaml(const File& file, bool (*is_wanted)(std::string_view key)) {
    return YamlParser{file, is_wanted}.documents();
}

}  // namespace railyard::importer

#include "importer/source.hpp"

#include <algorithm>

#include "conf/text_file.hpp"
#include "conf/wording.hpp"
#include "importer/ifcfg.hpp"
#include "importer/lnetctl.hpp"
#include "importer/modprobe.hpp"

namespace railyard::importer {
namespace {

using Kind = Source::Kind;

/// The kind of file that alone could have this line.
std::optional<Kind> proven_by(std::string_view line) {
    if (line.starts_with("---") || line.starts_with("%YAML") || line.starts_with('{')) return Kind::lnetctl;
    if (line.starts_with('[')) return Kind::toml;
    if (line.starts_with("export ")) line = trimmed(line.substr(line.find(' ')));
    const std::string_view word = line.substr(0, line.find_first_of(" \t:=\xc2"));
    const std::string_view rest = trimmed(line.substr(word.size()));
    if (rest.starts_with(':')) return is_lnetctl_section(word) ? std::optional{Kind::lnetctl} : std::nullopt;
    if (rest.starts_with('=')) return lower_case(word) == word ? Kind::toml : Kind::ifcfg;
    return is_modprobe_command(word) ? std::optional{Kind::modprobe} : std::nullopt;
}

Result<Kind> kind_of(const std::string& name, std::string_view text) {
    if (ifcfg_suffix(name)) return Kind::ifcfg;
    std::string_view first;
    bool may_be_yaml = false;
    for (bool is_continued = false; !text.empty();) {
        const std::string_view line = trimmed(take_line(text));
        const bool says_nothing = line.empty() || line.starts_with('#');
        const auto kind = says_nothing ? std::nullopt : proven_by(line);
        // A comment of modprobe's may go on with NAME=VALUE, and a TOML key may be in capitals by mistake.
        const bool is_doubtful =
            (is_continued && line.find('=') != std::string_view::npos && kind != Kind::modprobe) ||
            (kind == Kind::ifcfg && name.ends_with(".toml"));
        if (kind && !is_doubtful) return *kind;
        if (!says_nothing && !is_continued && first.empty()) first = line;
        may_be_yaml = may_be_yaml ||
                      (!says_nothing && (line.ends_with(':') || line.find(": ") != std::string_view::npos ||
                                         line.starts_with("- ")));
        is_continued = line.ends_with('\\');
    }
    if (name.ends_with(".toml")) return Kind::toml;
    if (first.empty()) return Kind::modprobe;  // Only comments, as in the files that Lustre installs.
    if (may_be_yaml) return Kind::lnetctl;
    return conf::bad_config(
        name,
        "it is not TOML, a modprobe file, lnetctl's YAML or an ifcfg file: it starts with " +
            conf::quote(first),
        first.find("lnetctl") != std::string_view::npos
            ? "for a script of commands, give what `lnetctl export` prints after it has run"
            : "check that this is the right file");
}

}  // namespace

Result<Source> Source::read(const std::string& path) {
    auto bytes = conf::read_file(path);
    if (!bytes) return bytes.error();
    return of(path, *std::move(bytes));
}

Result<Source> Source::of(std::string name, std::string bytes) {
    const auto text = conf::as_text(bytes, name);
    if (!text) return text.error();
    const auto kind = kind_of(name, *text);
    if (!kind) return kind.error();
    bytes.erase(0, bytes.size() - text->size());
    return Source{std::move(name), std::move(bytes), *kind};
}

}  // namespace railyard::importer

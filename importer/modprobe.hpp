// Files of /etc/modprobe.d, read as modprobe and then the kernel read them.
#pragma once

#include <map>

#include "importer/gatherer.hpp"

namespace railyard::importer {

/// Whether a line that starts with this word is one of modprobe's.
[[nodiscard]] bool is_modprobe_command(std::string_view word);

/// A second `networks=` replaces the first, even in another file. So every file is scanned before any is
/// applied.
class Modprobe {
public:
    explicit Modprobe(Gatherer& gatherer) : gatherer_{gatherer} {}

    void scan(const File& file);
    void apply(const File& file);

private:
    struct Option {
        const File* file = nullptr;
        std::string module;
        std::string name;
        std::string value;
        std::string place;
    };

    void scan_line(const File& file, std::string_view line, const std::string& place);
    void apply_lnet(const Option& option);
    [[nodiscard]] const Option* last_with_value(const std::string& name) const;

    Gatherer& gatherer_;
    std::vector<Option> options_;
    std::map<std::string, std::size_t> last_;  ///< Where each option of the lnet module was last set.
};

}  // namespace railyard::importer

// The drills' lab, for scripts that run programs of their own in it.
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "cli/commands.hpp"
#include "conf/text_file.hpp"
#include "conf/wording.hpp"
#include "drill/lab/enclosure.hpp"
#include "drill/lab/network.hpp"
#include "drill/plan/read_plan.hpp"

namespace railyard::cli {
namespace {

/// A copy of the file that the lab was built from.
std::string lab_file() { return fmt::format("{}/lab.toml", drill::lab_folder); }

/// KEY=VALUE words as an inline table. What is not a number is a string.
std::string fault_table(const std::vector<std::string>& words) {
    std::vector<std::string> pairs;
    for (const std::string& word : words) {
        const std::size_t equals = word.find('=');
        if (equals == std::string::npos || word.find_first_of("'\n") != std::string::npos) {
            throw Failure{{Errc::invalid_argument, conf::quote(word) + " is not KEY=VALUE",
                           "write the keys of a [[fault]], as in kind=blackhole rail=rail0"}};
        }
        const std::string value = word.substr(equals + 1);
        const bool is_number = !value.empty() && value.find_first_not_of("0123456789.") == std::string::npos;
        pairs.push_back(
            fmt::format("'{0}' = {2}{1}{2}", word.substr(0, equals), value, is_number ? "" : "'"));
    }
    return fmt::format("{{ {} }}", fmt::join(pairs, ", "));
}

drill::Plan built_lab(std::string_view fault = {}) {
    drill::require_lab();
    if (!std::filesystem::exists(lab_file()))
        throw Failure{
            {Errc::invalid_argument, "this lab has no hosts yet", "run `railyard lab up FILE.toml` first"}};
    return drill::read_lab(conf::read_file(lab_file()).value(), lab_file(), fault).value();
}

Report set_lab_fault(Context& context, bool holds) {
    const drill::Plan lab = built_lab(fault_table(context.arguments().drill.words));
    drill::Network{lab.topology}.set_fault(lab.faults.front(), holds);
    return Report::done();
}

}  // namespace

Report run_lab(Context& context) {
    const int signals = context.signals().descriptor();
    drill::enter_lab(signals);
    std::_Exit(drill::run_in_lab(context.arguments().drill.words, signals));
}

Report build_lab(Context& context) {
    const std::string& file = context.arguments().drill.files.front();
    const std::string text = conf::read_file(file).value();
    const drill::Plan lab = drill::read_lab(text, file).value();
    drill::require_lab();
    if (std::filesystem::exists(lab_file()))
        throw Failure{{Errc::invalid_argument, "this lab is up already", "run `railyard lab down` first"}};
    drill::write_text(lab_file(), text);
    drill::Network{lab.topology}.build();
    return Report::done();
}

Report take_down_lab(Context& /*context*/) {
    const drill::Plan lab = built_lab();
    drill::Network{lab.topology}.take_down();
    std::filesystem::remove(lab_file());
    return Report::done();
}

Report break_lab(Context& context) { return set_lab_fault(context, true); }

Report mend_lab(Context& context) { return set_lab_fault(context, false); }

}  // namespace railyard::cli

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/values.hpp"
#include "conf/wording.hpp"
#include "conformance/check.hpp"

namespace railyard::cli {
namespace {

using conformance::StepResult;
using Status = StepResult::Status;

const char* word_for(Status status) {
    if (status == Status::skipped) return "skipped";
    return status == Status::passed ? "passed" : "failed";
}

std::string step_text(const StepResult& step) {
    const bool has_failed = step.status == Status::failed;
    std::string text = fmt::format("{:8} {:14} {}\n", has_failed ? "FAILED" : word_for(step.status),
                                   step.name, step.summary);
    if (!has_failed) return text;
    const conformance::RuleText rule = text_of(step.rule);
    text += fmt::format("    rule `{}`: {}\n", rule.name, rule.statement);
    if (!step.scene.empty()) text += fmt::format("    case: {}\n", step.scene);
    text += fmt::format("    seen: {}\n", step.cause);
    for (const std::string& line : step.log) text += fmt::format("    log:  {}\n", line);
    return text;
}

Json step_json(const StepResult& step) {
    Json::Object json{{"name", std::string{step.name}},
                      {"status", word_for(step.status)},
                      {"seconds", in_seconds(step.time)}};
    if (step.status != Status::failed) return json;
    const conformance::RuleText rule = text_of(step.rule);
    json.insert(json.end(), {{"rule", std::string{rule.name}},
                             {"statement", std::string{rule.statement}},
                             {"case", step.scene},
                             {"seen", step.cause},
                             {"log", Json::List(step.log.begin(), step.log.end())}});
    return json;
}

}  // namespace

Report check_plugin(Context& context) {
    const Arguments& arguments = context.arguments();
    // On a slow device the steps take minutes, so show each as it ends. The last print reports any error.
    const auto show = [&](const StepResult& step) {
        if (!arguments.json) static_cast<void>(print({step_text(step)}, false));
    };
    const conformance::Findings found = conformance::check_plugin(arguments.check, show).value();

    Json::List steps;
    std::vector<std::string> broken;
    for (const StepResult& step : found.steps) {
        steps.push_back(step_json(step));
        const std::string rule{text_of(step.rule).name};
        if (step.status == Status::failed && std::ranges::count(broken, rule) == 0) broken.push_back(rule);
    }
    Report report;
    report.json = {{"passed", broken.empty()},
                   {"path", arguments.check.file},
                   {"net", found.net},
                   {"interfaces", Json::List(found.interfaces.begin(), found.interfaces.end())},
                   {"steps", steps}};
    if (broken.empty()) {
        report.text = fmt::format("{} passed {} steps on {}({})\n", arguments.check.file, steps.size(),
                                  found.net, conf::join(found.interfaces));
    } else {
        report.failure =
            Error{Errc::protocol, "the plugin broke these rules: " + conf::join(broken),
                  "mend the first failure first; --step NAME runs one step again", arguments.check.file};
    }
    return report;
}

}  // namespace railyard::cli

// The calls of Node that go straight to the drivers.
#include "conf/wording.hpp"
#include "engine/runtime/runtime.hpp"
#include "railyard/node.hpp"

namespace railyard {

std::vector<DriverReport> Node::driver_reports() const {
    std::vector<DriverReport> reports;
    runtime_->call([&](engine::Engine& engine) {
        for (const auto& interface : engine.core().interfaces) {
            DriverReport report{interface->name(), interface->net(), interface->show()};
            if (!report.rows.empty()) reports.push_back(std::move(report));
        }
    });
    return reports;
}

Result<void> Node::command(std::string_view interface, const std::vector<std::string>& words) {
    if (words.empty()) return Error{Errc::invalid_argument, "the command is empty"};
    std::vector<std::string> names;
    std::optional<Result<void>> result;
    runtime_->call([&](engine::Engine& engine) {
        // Several nets may list one name. The first driver that knows the command has it.
        for (const auto& candidate : engine.core().interfaces) {
            names.push_back(candidate->name());
            const bool is_taken = result && (*result || result->error().code != Errc::not_supported);
            if (candidate->name() == interface && !is_taken) result = candidate->command(words);
        }
    });
    if (result) return *result;
    return Error{Errc::invalid_argument, "this node has no interface " + conf::quote(interface),
                 conf::suggest(interface, names)};
}

}  // namespace railyard

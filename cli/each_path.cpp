#include "cli/each_path.hpp"

#include <fmt/core.h>

#include "cli/cells.hpp"
#include "cli/table.hpp"
#include "services/selftest/single_path.hpp"

namespace railyard::cli {

std::vector<TriedPath> try_each_path(Context& context, Duration timeout, const PathProbe& probe) {
    Config config = context.config_for_probes();
    config.wait_for_interfaces = true;
    const NodeOptions options =
        context.arguments().log_level == LogLevel::debug ? context.node_options() : NodeOptions{};
    const StopSignals& signals = context.signals();
    std::vector<TriedPath> tried;
    for (const auto& path : selftest::find_paths(config, options, context.arguments().peer, timeout)) {
        if (const auto signal = signals.caught()) throw Failure{*signal};
        Report report;
        try {
            if (path.fault) throw Failure{*path.fault};
            Node node = Node::start(path.config, options).value();
            run_supervised(signals, {.on_signal = [&](const Error&) { node.stop(); }},
                           [&](const std::stop_token&) { report = probe(node, path.peer); });
        } catch (const Failure& failure) {
            report.failure = signals.caught().value_or(failure.error());
        }
        tried.push_back(
            {{{"interface", path.interface}, {"remote", path.remote}, {"gateway", path.gateway}}, report});
    }
    return tried;
}

Report report_each_path(const std::vector<TriedPath>& tried) {
    std::vector<Row> rows;
    Json::List paths;
    std::size_t failed = 0;
    for (const auto& [path, report] : tried) {
        rows.push_back(
            {path_cell(path), report.failure ? "FAILED" : "ok",
             report.failure ? report.failure->cause : report.text.substr(0, report.text.find('\n'))});
        Json::Object object = path;
        object.push_back({"passed", !report.failure});
        object.insert(object.end(), report.json.begin(), report.json.end());
        if (report.failure) object.push_back({"error", error_json(*report.failure)});
        paths.emplace_back(std::move(object));
        failed += report.failure ? 1 : 0;
    }
    Report whole{show_table(rows), {{"passed", failed == 0}, {"errors", failed}, {"paths", paths}}};
    if (failed > 0)
        whole.failure = {Errc::system, fmt::format("{} of {} paths failed", failed, tried.size())};
    return whole;
}

}  // namespace railyard::cli

#include <fmt/core.h>

#include "cli/cells.hpp"
#include "cli/commands.hpp"
#include "cli/each_path.hpp"
#include "services/control/views.hpp"
#include "services/lst/lst.hpp"

namespace railyard::cli {
namespace {

Report describe_run(const Json& run) {
    Report report{run["p50_us"].is_null()
                      ? fmt::format("{:.0f} messages/s, {:.1f} Mbit/s\n", run["msgs_per_s"].number(),
                                    run["mbit_per_s"].number())
                      : fmt::format("half a round trip: p50 {:.2f} us, p99 {:.2f} us\n",
                                    run["p50_us"].number(), run["p99_us"].number()),
                  run.object()};
    report.text += fmt::format("{} operations of {} in {:.2f} s, up to {} in flight, {} errors\n",
                               run["operations"].integer(), bytes_cell(run["size"]), run["seconds"].number(),
                               run["concurrency"].integer(), run["errors"].integer());
    if (!run["first_error"].is_null()) report.failure = {Errc::system, run["first_error"].text()};
    return report;
}

Json run_in_running_node(Context& context, const selftest::Plan& plan) {
    return context.running().ask("selftest",
                                 {{"peer", context.arguments().peer},
                                  {"kind", static_cast<int>(plan.kind)},
                                  {"size", plan.size ? Json(plan.size->count()) : Json{}},
                                  {"concurrency", plan.concurrency},
                                  {"urgent", plan.priority == Priority::urgent},
                                  {"bits_per_s", plan.rate ? Json(plan.rate->bits_per_second()) : Json{}},
                                  {"duration_ns", plan.duration.count()},
                                  {"timeout_ns", plan.timeout.count()}},
                                 plan.duration + 4 * plan.timeout);
}

Report run_in_own_node(Context& context, const selftest::Plan& plan) {
    Node& node = context.managed_node();
    const PeerId server = context.peer();
    Report report = describe_run(
        control::view(plan.kind, context.await([&] { return lst::measure(node, server, plan); }).value()));
    if (auto signal = context.signals().caught()) report.failure = std::move(signal);
    return report;
}

}  // namespace

Report run_selftest(Context& context) {
    const selftest::Plan& plan = context.arguments().plan;
    try {
        if (context.arguments().each_path) {
            return report_each_path(try_each_path(context, plan.timeout, [&](Node& node, const PeerId& peer) {
                return describe_run(control::view(plan.kind, lst::measure(node, peer, plan).value()));
            }));
        }
        return context.has_own_node() ? run_in_own_node(context, plan)
                                      : describe_run(run_in_running_node(context, plan));
    } catch (const Failure& failure) {
        if (is_misuse(failure.error())) throw;
        return {.json = {{"errors", 1}}, .failure = failure.error()};
    }
}

}  // namespace railyard::cli

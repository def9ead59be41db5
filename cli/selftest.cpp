#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/values.hpp"
#include "services/lst/lst.hpp"

namespace railyard::cli {
namespace {

Report figures(selftest::Kind kind, const selftest::Report& measured) {
    if (kind == selftest::Kind::latency) {
        const double p50 = in_microseconds(measured.p50);
        const double p99 = in_microseconds(measured.p99);
        return {fmt::format("half a round trip: p50 {:.2f} us, p99 {:.2f} us\n", p50, p99),
                {{"p50_us", p50}, {"p99_us", p99}}};
    }
    return {fmt::format("{:.0f} messages/s, {:.1f} Mbit/s\n", measured.msgs_per_s, measured.mbit_per_s),
            {{"msgs_per_s", measured.msgs_per_s}, {"mbit_per_s", measured.mbit_per_s}}};
}

Result<selftest::Report> measure(Node& node, const PeerId& server, const selftest::Plan& plan) {
    const auto is_kernel = lst::is_kernel(node, server, plan.timeout);
    if (!is_kernel) return is_kernel.error();
    return *is_kernel ? lst::load(node, server, plan) : selftest::run(node, server, plan);
}

}  // namespace

Report run_selftest(Context& context) {
    Node& node = context.node();
    const PeerId server = context.peer();
    const selftest::Plan& plan = context.arguments().plan;
    const auto measured = context.await([&] { return measure(node, server, plan); });
    if (!measured) return {.json = {{"errors", 1}}, .failure = measured.error()};

    Report report = figures(plan.kind, *measured);
    report.text += fmt::format("{} operations of {} in {:.2f} s, up to {} in flight, {} errors\n",
                               measured->operations, show_size(measured->size), in_seconds(measured->elapsed),
                               measured->concurrency, measured->errors);
    report.json.insert(report.json.end(), {{"errors", measured->errors},
                                           {"operations", measured->operations},
                                           {"size", measured->size.count()},
                                           {"concurrency", measured->concurrency},
                                           {"seconds", in_seconds(measured->elapsed)}});
    report.failure = context.signals().caught();
    if (!report.failure) report.failure = measured->first_error;
    return report;
}

}  // namespace railyard::cli

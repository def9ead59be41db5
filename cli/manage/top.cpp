// `top`: what each rail carries now.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/cells.hpp"
#include "cli/context.hpp"
#include "cli/manage/verbs.hpp"
#include "cli/table.hpp"
#include "cli/values.hpp"

namespace railyard::cli {
namespace {

constexpr std::size_t bar_width = 20;

/// Each interface of `now`, with its rates since `before`.
Json::List with_rates(const Json& before, const Json& now) {
    const double seconds = std::max(now["clock_seconds"].number() - before["clock_seconds"].number(), 1e-9);
    Json::List rails;
    for (const Json& each : now["interfaces"].list()) {
        const Json::List& earlier = before["interfaces"].list();
        const auto was = std::ranges::find_if(earlier, [&](const Json& other) {
            return other["name"].text() == each["name"].text() && other["net"].text() == each["net"].text();
        });
        const auto mbit = [&](const char* key) {
            const double bytes = was == earlier.end() ? 0 : each[key].number() - (*was)[key].number();
            return std::max(bytes, 0.0) * 8e-6 / seconds;
        };
        Json::Object rail = each.object();
        rail.insert(rail.end(), {{"sent_mbit_per_s", mbit("sent_bytes")},
                                 {"received_mbit_per_s", mbit("received_bytes")}});
        rails.emplace_back(std::move(rail));
    }
    return rails;
}

double load_of(const Json& rail) {
    return rail["sent_mbit_per_s"].number() + rail["received_mbit_per_s"].number();
}

std::string picture_of(const Json& before, const Json& now, const Json::List& rails) {
    double total = 0;
    for (const Json& rail : rails) total += load_of(rail);
    std::vector<Row> rows{
        {"rail", "NID", "state", "sending", "receiving", "bad paths", "credits in use", "share"}};
    for (const Json& rail : rails) {
        const double share = total > 0 ? load_of(rail) / total : 0;
        std::int64_t paths = 0;
        for (const auto& [state, count] : rail["paths"].object()) paths += count.integer();
        rows.push_back(
            {rail["name"].text(), rail["nid"].text(), rail["state"].text(),
             rate_cell(rail["sent_mbit_per_s"]), rate_cell(rail["received_mbit_per_s"]),
             fmt::format("{} of {}", rail["paths"]["suspect"].integer() + rail["paths"]["down"].integer(),
                         paths),
             interface_credits_cell(rail),
             fmt::format("{:3.0f}% {}", 100 * share, std::string(std::size_t(share * bar_width), '#'))});
    }
    const auto since = [&](const char* key) {
        return now["counters"][key].integer() - before["counters"][key].integer();
    };
    return fmt::format("{}, peers: {}. In this interval {} messages sent, {} sent again, {} failovers\n{}",
                       peer_cell(now), now["peer_count"].integer(), since("messages_sent"),
                       since("copies_sent"), since("paths_blamed"), show_table(rows));
}

}  // namespace

Report show_top(Context& context) {
    const Arguments& arguments = context.arguments();
    const Duration interval =
        parse_seconds(arguments.value("--interval").value_or("1"), "--interval").value();
    const bool is_live = !arguments.json && ::isatty(STDOUT_FILENO) == 1;
    // A pipe or a script gets one picture, unless it asks for more.
    std::uint32_t left = is_live ? UINT32_MAX : 1;
    if (const auto count = arguments.value("--count"))
        left = parse_count(*count, "--count", UINT32_MAX).value();

    const control::Client node = context.running();
    for (Json before = node.ask("status"); left > 0 && !context.signals().wait(interval); --left) {
        Json now = node.ask("status");
        const Json::List rails = with_rates(before, now);
        const char* clear_screen = is_live ? "\x1b[H\x1b[2J" : "";
        print({clear_screen + picture_of(before, now, rails), {{"interfaces", rails}}}, arguments.json)
            .value();
        before = std::move(now);
    }
    return {};
}

}  // namespace railyard::cli

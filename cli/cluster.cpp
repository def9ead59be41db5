#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/table.hpp"
#include "cluster/verdict.hpp"
#include "services/support/measures.hpp"

namespace railyard::cli {
namespace {

using cluster::Grade;

const char* word_for(Grade grade) {
    return std::array{"sound", "untested", "slow", "broken"}.at(static_cast<std::size_t>(grade));
}

/// Such as "0-3,8".
std::string show_ranks(const std::vector<cluster::Rank>& ranks) {
    std::string text;
    for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
        while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
        text += fmt::format("{}{}", first == 0 ? "" : ",", ranks[first]);
        if (last > first) text += fmt::format("-{}", ranks[last]);
    }
    return text;
}

class ClusterReport {
public:
    ClusterReport(const cluster::Survey& survey, const cluster::Verdict& verdict)
        : survey_{survey}, verdict_{verdict} {}

    [[nodiscard]] std::string text() const {
        std::string text = "Mbit/s, sent / received\n" + show_table(rows()) + "\n";
        for (const cluster::Finding& finding : verdict_.findings) text += sentence(finding) + "\n";
        return verdict_.findings.empty() ? text + "No host or rail stands out.\n" : text;
    }

    [[nodiscard]] Json::Object json() const {
        Json::List hosts;
        Json::List findings;
        for (std::size_t host = 0; host < survey_.hosts.size(); ++host) hosts.emplace_back(host_json(host));
        for (const cluster::Finding& finding : verdict_.findings)
            findings.emplace_back(finding_json(finding));
        return {{"passed", findings.empty()}, {"findings", findings}, {"hosts", hosts}};
    }

private:
    static std::string figure(std::optional<Rate> rate) {
        return rate ? fmt::format("{:.0f}", in_mbit_per_s(*rate)) : "-";
    }
    static std::string marked(const std::string& text, Grade grade) {
        return grade == Grade::sound ? text : fmt::format("{} << {}", text, word_for(grade));
    }

    [[nodiscard]] std::vector<Row> rows() const {
        std::vector<Row> rows{{"host", "ranks"}};
        for (const cluster::Host& host : survey_.hosts) rows.push_back({host.name, show_ranks(host.ranks)});
        rows.push_back({"usual", ""});
        for (std::size_t rail = 0; rail < survey_.rails.size(); ++rail) {
            const cluster::Column& column = verdict_.columns[rail];
            auto row = rows.begin();
            row->push_back(survey_.rails[rail].name);
            for (const cluster::Cell& cell : column.cells)
                (++row)->push_back(marked(figure(cell.sent) + " / " + figure(cell.received), cell.grade));
            rows.back().push_back(marked(figure(column.usual), column.grade));
        }
        return rows;
    }

    [[nodiscard]] std::string name_of(std::size_t host) const {
        return fmt::format("{} (rank {})", survey_.hosts[host].name, show_ranks(survey_.hosts[host].ranks));
    }

    [[nodiscard]] std::string subject(const cluster::Finding& finding) const {
        if (!finding.rail) return name_of(finding.host.value_or(0));
        const cluster::Rail& rail = survey_.rails[*finding.rail];
        if (!finding.host) return "The whole of " + rail.name;
        if (finding.peer) {
            return fmt::format("The way from {} to {} over {}", name_of(*finding.host),
                               name_of(*finding.peer), rail.name);
        }
        const cluster::Port port = rail.ports[*finding.host].value_or(cluster::Port{});
        return fmt::format("{}{} of {}", port.interface, port.nids.empty() ? "" : " (" + port.nids + ")",
                           name_of(*finding.host));
    }

    [[nodiscard]] std::string sentence(const cluster::Finding& finding) const {
        return fmt::format("{} is {}: {}", subject(finding), word_for(finding.grade), finding.evidence);
    }

    [[nodiscard]] Json::Object finding_json(const cluster::Finding& finding) const {
        return {{"state", word_for(finding.grade)},
                {"host", finding.host},
                {"peer", finding.peer},
                {"rail", finding.rail ? Json{survey_.rails[*finding.rail].name} : Json{}},
                {"text", sentence(finding)}};
    }

    [[nodiscard]] Json::Object host_json(std::size_t host) const {
        const auto mbit = [](std::optional<Rate> rate) { return rate ? Json{in_mbit_per_s(*rate)} : Json{}; };
        Json::List rails;
        for (std::size_t rail = 0; rail < survey_.rails.size(); ++rail) {
            const auto& port = survey_.rails[rail].ports[host];
            if (!port) continue;
            const cluster::Column& column = verdict_.columns[rail];
            const cluster::Cell& cell = column.cells[host];
            rails.emplace_back(Json::Object{{"rail", survey_.rails[rail].name},
                                            {"nids", port->nids},
                                            {"state", word_for(std::max(cell.grade, column.grade))},
                                            {"sent_mbit_per_s", mbit(cell.sent)},
                                            {"received_mbit_per_s", mbit(cell.received)}});
        }
        const cluster::Host& about = survey_.hosts[host];
        return {{"name", about.name},
                {"ranks", Json::List(about.ranks.begin(), about.ranks.end())},
                {"rails", rails}};
    }

    const cluster::Survey& survey_;
    const cluster::Verdict& verdict_;
};

}  // namespace

Report survey_cluster(Context& context) {
    const Arguments& arguments = context.arguments();
    const Config config = context.prepare_node();
    const auto job = cluster::Job::join();

    // Signals stay as they are, since a launcher ends a job with them while its ranks wait for each other.
    NodeOptions options;
    if (arguments.log_level == LogLevel::debug) {
        options.log = [&console = context.console(), rank = job->rank()](LogLevel, std::string_view text) {
            console.print(fmt::format("rank {}: {}", rank, text));
        };
    }
    const auto survey = cluster::survey(*job, config, options, arguments.survey);
    if (!survey) return {};

    const cluster::Verdict verdict = cluster::judge(*survey, arguments.slow_below_percent / 100.0);
    const ClusterReport shown{*survey, verdict};
    Report report{shown.text(), shown.json()};
    if (!verdict.findings.empty())
        report.failure = {Errc::system, "the cluster has a slow, broken or untested part"};
    return report;
}

}  // namespace railyard::cli

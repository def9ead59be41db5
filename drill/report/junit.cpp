#include <fmt/chrono.h>

#include "drill/report/markup.hpp"
#include "drill/report/report.hpp"

namespace railyard::drill {

std::string as_junit(const Findings& findings) {
    const auto& [plan, record, verdict] = findings;
    const std::string title = escaped(plan.title);
    std::string xml = fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\" time=\"{:.3f}\" "
        "timestamp=\"{:%FT%T}\">\n",
        title, verdict.checks.size(), verdict.count(Check::State::failed),
        verdict.count(Check::State::skipped), verdict.whole.seconds, fmt::gmtime(record.began));
    for (const Check& check : verdict.checks) {
        const std::string detail = escaped(check.detail);
        const std::string body = check.state == Check::State::passed
                                     ? fmt::format("<system-out>{}</system-out>", detail)
                                 : check.state == Check::State::failed
                                     ? fmt::format(R"(<failure message="{0}">{0}</failure>)", detail)
                                     : fmt::format(R"(<skipped message="untimed; {}"/>)", detail);
        xml += fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", title,
                           escaped(check.name), body);
    }
    xml += "    <system-out>";
    for (const std::string& note : verdict.notes) xml += escaped(note) + "\n";
    for (const Entry& entry : record.entries) xml += escaped(line_of(plan, record, entry)) + "\n";
    return xml + "</system-out>\n  </testsuite>\n</testsuites>\n";
}

}  // namespace railyard::drill

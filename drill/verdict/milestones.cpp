#include "drill/verdict/milestones.hpp"

#include <algorithm>

namespace railyard::drill {

bool Milestone::is_reached(const Record& record) const {
    if (first >= record.passages.size()) return false;
    const Passage& start = record.passages[first];
    switch (kind) {
        case Kind::moved: {
            const bool is_past = last < record.passages.size();
            return (is_past ? record.passages[last].through[workload] : record.ledgers[workload].through()) >
                   start.submitted[workload];
        }
        case Kind::carried: return record.carried(ports, start.left, record.time_of(last)) >= sign_of_data;
        case Kind::said: return find_said(record, first, last, words) != nullptr;
    }
    return false;
}

std::vector<Milestone> milestones_of(const Plan& plan, const Expectation& expected) {
    using Kind = Milestone::Kind;
    const std::size_t first = plan.mark_at(expected.after);
    const std::size_t last = plan.mark_at(expected.before);
    std::vector<Milestone> milestones;
    switch (expected.measure) {
        case Measure::gap:
        case Measure::survival:
            // No run of phases that is longer than the gap allowed can pass with nothing moving.
            for (std::size_t mark = first; mark < last; ++mark) {
                const std::size_t end = plan.mark_at(plan.marks[mark] + expected.time + Duration{1});
                if (end > last) break;
                for (const std::size_t each : expected.workloads)
                    milestones.push_back({Kind::moved, mark, end, each});
            }
            return milestones;
        case Measure::busy: return {{Kind::carried, first, last, 0, plan.topology.ports_of(expected.part)}};
        case Measure::comeback:
            return {{Kind::carried, first, first + 1, 0, plan.topology.ports_of(expected.part)}};
        case Measure::says: return {{Kind::said, first, last, 0, {}, expected.words}};
        default: return milestones;
    }
}

std::vector<Milestone> milestones_of(const Plan& plan) {
    std::vector<Milestone> all;
    for (const Expectation& expected : plan.expectations)
        std::ranges::move(milestones_of(plan, expected), std::back_inserter(all));
    return all;
}

const Entry* find_said(const Record& record, std::size_t first, std::size_t last, std::string_view words) {
    const TimePoint from = first == 0 ? TimePoint::min() : record.time_of(first);
    const TimePoint until = last < record.passages.size() ? record.time_of(last) : TimePoint::max();
    const auto found = std::ranges::find_if(record.entries, [&](const Entry& entry) {
        return entry.host && entry.when >= from && entry.when <= until &&
               entry.text.find(words) != std::string::npos;
    });
    return found == record.entries.end() ? nullptr : &*found;
}

}  // namespace railyard::drill

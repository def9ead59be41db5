#include "tests/sim/world/world.hpp"

#include <algorithm>

namespace railyard::sim {

namespace {
constexpr std::size_t most_violations = 8;
}

World::Appointment World::at(TimePoint when, Action action) {
    const Appointment appointment{std::max(when, now_), ++appointments_};
    agenda_.emplace(appointment, std::move(action));
    return appointment;
}

bool World::run(TimePoint limit, const std::function<bool()>& condition) {
    while (!condition()) {
        if (agenda_.empty() || agenda_.begin()->first.first > limit) {
            now_ = std::max(now_, limit);
            return false;
        }
        const auto next = agenda_.extract(agenda_.begin());
        now_ = next.key().first;
        next.mapped()();
    }
    return true;
}

void World::print(std::string_view line) const {
    if (is_printing()) fmt::print(trace_file_, "{}\n", stamped(line));
}

void World::record(const std::string& violation) {
    print("VIOLATION: " + violation);
    if (violations_.size() < most_violations) violations_.push_back(stamped(violation));
}

std::string World::stamped(std::string_view line) const {
    return fmt::format("{:11.6f} {}", std::chrono::duration<double>{now_ - beginning}.count(), line);
}

}  // namespace railyard::sim

// What an operator does to interfaces, outside the config: drains and faults.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "conf/wording.hpp"
#include "engine/engine.hpp"

namespace railyard::engine {
namespace {

constexpr std::size_t most_faults = 64;
constexpr Duration longest_fault = 24h;
constexpr Duration longest_delay = 60s;

/// An empty name means all.
Result<std::vector<Interface*>> rails_named(const Core& core, std::string_view name) {
    std::vector<Interface*> found;
    std::vector<std::string> names;
    for (const auto& interface : core.interfaces) {
        if (!interface->is_rail()) continue;
        names.push_back(interface->name());
        if (name.empty() || interface->name() == name) found.push_back(interface.get());
    }
    if (!found.empty()) return found;
    return Error{Errc::invalid_argument, "this node has no interface " + conf::quote(name),
                 conf::suggest(name, names)};
}

std::optional<Error> flaw_in(const Fault& fault) {
    const auto flaw = [](const char* cause, const char* cure) {
        return Error{Errc::invalid_argument, cause, cure};
    };
    if (std::isnan(fault.share) || fault.share <= 0 || fault.share > 1)
        return flaw("a fault's share is out of range", "use one above 0, up to 1");
    if (fault.lasts <= Duration::zero() || fault.lasts > longest_fault)
        return flaw("a fault cannot last that long", "use a time above zero, and of at most a day");
    if (fault.kind != FaultKind::delay && fault.delay != Duration::zero())
        return flaw("only a 'delay' fault has a delay", "leave it out");
    if (fault.kind == FaultKind::delay && (fault.delay <= Duration::zero() || fault.delay > longest_delay))
        return flaw("the delay is missing or too long", "give one above zero, and of at most a minute");
    if (fault.kind == FaultKind::down && (fault.peer || fault.share < 1))
        return flaw("a 'down' fault takes a whole interface",
                    "leave out the NID and the share, or use 'drop'");
    return std::nullopt;
}

}  // namespace

Result<void> Engine::drain(std::string_view name, bool is_drained) {
    if (stage_ != Stage::running) return Error{Errc::shut_down, "the node has stopped"};
    if (name.empty()) return Error{Errc::invalid_argument, "no interface is named"};
    const auto rails = rails_named(core_, name);
    if (!rails) return rails.error();
    const auto stays = [&](const auto& other) {
        return other->is_rail() && other->is_up() && other->name() != name;
    };
    if (is_drained && rails->front()->is_up() && std::ranges::none_of(core_.interfaces, stays)) {
        return Error{Errc::invalid_argument, fmt::format("{} is the last interface that is up", name),
                     "bring another one up first, or stop the node"};
    }
    for (Interface* interface : *rails) {
        interface->set_drained(is_drained);
        interface_changed(*interface);
    }
    return {};
}

Result<void> Engine::inject(const Fault& fault) {
    if (stage_ != Stage::running) return Error{Errc::shut_down, "the node has stopped"};
    if (auto flaw = flaw_in(fault)) return *std::move(flaw);
    const auto rails = rails_named(core_, fault.interface);
    if (!rails) return rails.error();
    if (std::ranges::any_of(*rails,
                            [&](Interface* each) { return each->faults(core_.now).size() >= most_faults; }))
        return Error{Errc::no_resources, fmt::format("an interface has {} faults already", most_faults),
                     "end them first"};
    for (Interface* interface : *rails) {
        core_.log.write(LogLevel::warning,
                        fmt::format("a '{}' fault is injected on {} for {} ms", describe(fault.kind),
                                    interface->name(), fault.lasts / 1ms));
        interface->inject(fault, core_.now, core_.random.next());
        interface_changed(*interface);
    }
    return {};
}

}  // namespace railyard::engine

#include "conformance/check.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "conf/wording.hpp"
#include "conformance/isolation.hpp"
#include "conformance/steps.hpp"
#include "platform/descriptor.hpp"

namespace railyard::conformance {
namespace {

enum class Role : std::uint8_t {
    setup,  ///< Always runs, and nothing can follow its failure.
    basis,  ///< Nothing can follow its failure.
    trial,
};

struct Step {
    std::string_view name;
    std::string_view summary;
    void (*run)(Trial&);
    Role role = Role::trial;
};

constexpr std::array all_steps{
    Step{"load", "the file and its table", check_table, Role::setup},
    Step{"tunables", "their declarations, and tune", check_tunables, Role::setup},
    Step{"startup", "startup, describe and shutdown", check_startup, Role::setup},
    Step{"put", "one PUT, and its ACK", check_put, Role::basis},
    Step{"get", "one GET", check_get},
    Step{"sizes", "from 0 to 1 MiB, around each threshold", check_sizes},
    Step{"regions", "odd and scattered memory, registered and not", check_regions},
    Step{"no-match", "messages that nobody wants", check_no_match},
    Step{"short", "a buffer shorter than the message", check_short_buffers},
    Step{"deferred", "a recv that comes after parse", check_deferred},
    Step{"gateway", "messages for the next hop to forward", check_gateway},
    Step{"priority", "passing queued bulk", check_priority},
    Step{"sleep", "arm, and the wake-up", check_sleep},
    Step{"query", "the facts of a link", check_query},
    Step{"no-dial", "a peer that cannot be called", check_no_dial},
    Step{"no-listener", "a peer that is gone, and returns", check_no_listener},
    Step{"back-pressure", "more than the peer takes", check_back_pressure},
    Step{"fence-send", "fencing a send in each state", check_send_fences},
    Step{"fence-recv", "fencing a receive in each state", check_receive_fences},
    Step{"reset", "dropping a link", check_reset},
    Step{"shutdown", "stopping in mid-flight", check_shutdown},
};

Result<void> vet(const Options& options) {
    if (::access(options.file.c_str(), R_OK) != 0) {
        return Error{Errc::invalid_argument, platform::system_error("cannot read it").cause,
                     "name a plugin's file; `railyard plugin list` shows their paths", options.file};
    }
    if (options.interfaces.size() > 2) {
        return Error{Errc::invalid_argument, "the check uses two interfaces at most", "give it once or twice",
                     "--interface"};
    }
    std::vector<std::string> names;
    names.reserve(all_steps.size());
    for (const Step& step : all_steps) names.emplace_back(step.name);
    for (const std::string& name : options.steps) {
        if (std::ranges::count(names, name) != 0) continue;
        return Error{Errc::invalid_argument, "unknown step " + conf::quote(name), conf::suggest(name, names),
                     "--step"};
    }
    return {};
}

void perform(const Step& step, const Options& options, Record& record) {
    Trial trial{options, record};
    step.run(trial);
    if (step.role == Role::setup) return;
    // A driver may use another protocol towards a Railyard node than towards a kernel.
    trial.link_flags = RY_LINK_EXTENDED;
    step.run(trial);
}

/// The step that starts the plugin settles the options that the user left open.
Result<void> run_step(const Step& step, Options& options, StepResult& result) {
    const TimePoint start = std::chrono::steady_clock::now();
    const auto record = isolate(options.timeout, [&](Record& own) { perform(step, options, own); });
    if (!record) return record.error();
    const Record& told = **record;
    result.time = std::chrono::steady_clock::now() - start;
    if (told.ending == Record::Ending::refused) return told.refusal();
    if (const std::string net = told.net.get(); !net.empty()) options.net = net;
    if (told.has_interface) options.interfaces = {told.interface.get()};
    if (told.ending == Record::Ending::passed) {
        result.status = StepResult::Status::passed;
        return {};
    }
    result.status = StepResult::Status::failed;
    result.rule = told.rule;
    result.scene = told.scene.get();
    result.cause = told.cause.get();
    result.log = told.last_lines();
    return {};
}

}  // namespace

Result<Findings> check_plugin(Options options, const std::function<void(const StepResult&)>& on_step) {
    if (const auto vetted = vet(options); !vetted) return vetted.error();
    std::vector<StepResult> results;
    bool can_go_on = true;
    for (const Step& step : all_steps) {
        const bool is_wanted = options.steps.empty() || std::ranges::count(options.steps, step.name) != 0;
        if (!is_wanted && step.role != Role::setup) continue;
        StepResult result{step.name, step.summary};
        if (can_go_on) {
            if (const auto ran = run_step(step, options, result); !ran) return ran.error();
            can_go_on = result.status == StepResult::Status::passed || step.role == Role::trial;
        }
        on_step(result);
        results.push_back(std::move(result));
    }
    return Findings{options.net, options.interfaces, std::move(results)};
}

}  // namespace railyard::conformance

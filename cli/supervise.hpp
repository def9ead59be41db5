// Lets work block, and still ends it at once when a signal comes or its peer dies.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <utility>

#include "platform/descriptor.hpp"
#include "railyard/error.hpp"
#include "railyard/units.hpp"

namespace railyard::cli {

/// SIGINT, SIGTERM and SIGHUP as a state that any thread can look at. Make it before the first thread.
class StopSignals {
public:
    /// Under nohup, SIGHUP is left alone, unless it is to be taken.
    explicit StopSignals(bool takes_hangups = false);

    /// "interrupted by SIGINT", from the moment that one has come.
    [[nodiscard]] std::optional<Error> caught() const;
    /// Readable from the same moment.
    [[nodiscard]] int descriptor() const { return descriptor_.get(); }
    /// Says whether one has come by then.
    bool wait(Duration longest = Duration::max()) const;  // NOLINT(modernize-use-nodiscard)
    /// Says whether SIGHUP has come, and forgets it.
    [[nodiscard]] static bool take_hangup();

private:
    platform::Descriptor descriptor_;
};

struct Watch {
    int failure_descriptor = -1;                    ///< Once it is readable, the job is stopped.
    std::function<void(const Error&)> on_signal{};  ///< Must end the job's waits on the node.
    std::function<void()> on_tick{};                ///< A few times a second.
};

/// Runs `job` on another thread, and throws what it throws. To stop it, sets its token and makes its system
/// calls fail with EINTR. That works on any descriptor; O_NONBLOCK would change it for other processes too.
void run_supervised(const StopSignals& signals, const Watch& watch,
                    const std::function<void(const std::stop_token&)>& job);

/// The same for a job that gives a Result. After a signal, its error is replaced by the signal's.
template <typename Job>
[[nodiscard]] auto supervise(const StopSignals& signals, const Watch& watch, const Job& job) {
    using Outcome = std::invoke_result_t<Job, std::stop_token>;
    Outcome outcome = Error{};
    run_supervised(signals, watch, [&](const std::stop_token& stop) { outcome = job(stop); });
    if (auto signal = signals.caught(); signal && !outcome) outcome = *std::move(signal);
    return outcome;
}

}  // namespace railyard::cli

#include "cli/supervise.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <pthread.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <exception>
#include <thread>

#include "platform/signal.hpp"

namespace railyard::cli {
namespace {

constexpr std::array stop_signals{SIGINT, SIGTERM, SIGHUP};
constexpr int nudge = SIGURG;  // Harmless by default, so its handler changes nothing for outsiders.
constexpr int tick_ms = 250;
constexpr int nudge_ms = 10;

bool is_readable(int descriptor, int wait_ms) {
    pollfd watched{descriptor, POLLIN, 0};
    return ::poll(&watched, 1, wait_ms) > 0;
}

bool is_ignored(int signal) {
    struct sigaction action{};
    return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void let_nudges_interrupt() {
    struct sigaction action{};  // No SA_RESTART.
    action.sa_handler = [](int) {};
    ::sigaction(nudge, &action, nullptr);
    sigset_t only_nudge;
    ::sigemptyset(&only_nudge);
    ::sigaddset(&only_nudge, nudge);
    ::pthread_sigmask(SIG_UNBLOCK, &only_nudge, nullptr);
}

}  // namespace

StopSignals::StopSignals(bool takes_hangups) {
    sigset_t blocked;
    ::sigemptyset(&blocked);
    for (const int signal : stop_signals) {
        const bool under_nohup = signal == SIGHUP && is_ignored(signal);
        if (!under_nohup || takes_hangups) ::sigaddset(&blocked, signal);
    }
    ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    descriptor_.reset(::signalfd(-1, &blocked, SFD_CLOEXEC));
    if (!descriptor_) throw Failure{platform::system_error("cannot watch for signals")};
}

// Nobody ever reads the descriptor, so a signal stays pending.
std::optional<Error> StopSignals::caught() const {
    sigset_t pending;
    ::sigpending(&pending);
    for (const int signal : stop_signals) {
        if (::sigismember(&pending, signal) == 1) {
            return Error{Errc::cancelled, fmt::format("interrupted by SIG{}", ::sigabbrev_np(signal))};
        }
    }
    return std::nullopt;
}

bool StopSignals::wait(Duration longest) const {
    if (longest != Duration::max()) return is_readable(descriptor(), static_cast<int>(longest / 1ms));
    while (!caught()) is_readable(descriptor(), -1);
    return true;
}

bool StopSignals::take_hangup() {
    sigset_t hangup;
    ::sigemptyset(&hangup);
    ::sigaddset(&hangup, SIGHUP);
    const timespec at_once{};
    return ::sigtimedwait(&hangup, nullptr, &at_once) == SIGHUP;
}

void run_supervised(const StopSignals& signals, const Watch& watch,
                    const std::function<void(const std::stop_token&)>& job) {
    const platform::Signal done = platform::Signal::create().value();
    std::exception_ptr thrown;
    std::jthread worker{[&](const std::stop_token& stop) {
        let_nudges_interrupt();
        try {
            job(stop);
        } catch (...) {
            thrown = std::current_exception();
        }
        done.raise();
    }};

    std::array<pollfd, 3> watched{{{done.descriptor(), POLLIN, 0},
                                   {signals.descriptor(), POLLIN, 0},
                                   {watch.failure_descriptor, POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), watch.on_tick ? tick_ms : -1) <= 0) {
        if (watch.on_tick) watch.on_tick();
    }
    if (!is_readable(done.descriptor(), 0)) {
        if (const auto signal = signals.caught(); signal && watch.on_signal) watch.on_signal(*signal);
        worker.request_stop();
        // One nudge may come just before the call that it was meant for.
        do {
            ::pthread_kill(worker.native_handle(), nudge);
        } while (!is_readable(done.descriptor(), nudge_ms));
    }
    worker.join();
    if (thrown) std::rethrow_exception(thrown);
}

}  // namespace railyard::cli

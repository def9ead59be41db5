#include "conformance/isolation.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>
#include <thread>

#include "platform/descriptor.hpp"

namespace railyard::conformance {
namespace {

/// Set only in the child. A signal handler takes no argument of ours.
Record* record_of_child = nullptr;

/// If it returns, the fault comes again and ends the process.
void on_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
    Record& record = *record_of_child;
    const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    if (address >= record.arena_begin && address < record.arena_end) {
        record.fail(Rule::hands_off, "it touched a message, or a message's memory, that it had given back");
    }
    std::raise(SIGSEGV);
}

[[noreturn]] void be_child(Record& record, const std::function<void(Record&)>& step) noexcept {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);  // What a plugin prints must not spoil the report.
    std::signal(SIGPIPE, SIG_DFL);         // A plugin cannot count on its program to ignore this.
    record_of_child = &record;
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
    ::sigaction(SIGSEGV, &action, nullptr);
    try {
        step(record);
    } catch (const Failure& failure) {
        record.refuse(failure.error());
    }
    record.ending = Record::Ending::passed;
    std::fflush(stdout);
    ::_exit(0);
}

/// The child's wait status, or nothing if it had to be killed.
std::optional<int> await_child(pid_t child, const Record& record, Duration timeout) {
    constexpr Duration tick = 5ms;
    std::uint64_t heartbeat = 0;
    int status = 0;
    // Counting ticks, a pause of the whole machine is not taken for a hang.
    for (Duration silence{}; silence < timeout; silence += tick) {
        if (::waitpid(child, &status, WNOHANG) == child) return status;
        std::this_thread::sleep_for(tick);
        if (const std::uint64_t now = record.heartbeat; std::exchange(heartbeat, now) != now) silence = {};
    }
    ::kill(child, SIGKILL);
    ::waitpid(child, &status, 0);
    return std::nullopt;
}

void explain_sudden_end(Record& record, std::optional<int> status) {
    const std::string call = record.call.get();
    const std::string where = call.empty() ? "between calls to the plugin" : "in " + call;
    record.ending = Record::Ending::failed;
    record.rule = status ? Rule::crash : Rule::hang;
    if (!status) {
        record.cause.set(fmt::format("it hung {}, for longer than --timeout", where));
    } else if (WIFSIGNALED(*status)) {
        record.cause.set(fmt::format("it crashed {}: {}", where, ::strsignal(WTERMSIG(*status))));
    } else {
        record.cause.set(fmt::format("it exited {}, with status {}", where, WEXITSTATUS(*status)));
    }
}

}  // namespace

Result<std::shared_ptr<Record>> isolate(Duration timeout, const std::function<void(Record&)>& step) {
    void* shared = ::mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return platform::system_error("cannot map memory for a step");
    std::shared_ptr<Record> record{new (shared) Record, [](Record* old) { ::munmap(old, sizeof *old); }};

    std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the child's status would be lost.
    std::fflush(nullptr);
    const pid_t child = ::fork();
    if (child < 0) return platform::system_error("cannot start a process for a step");
    if (child == 0) be_child(*record, step);
    const std::optional<int> status = await_child(child, *record, timeout);
    if (record->ending == Record::Ending::none) explain_sudden_end(*record, status);
    return record;
}

}  // namespace railyard::conformance

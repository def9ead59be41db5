#include "drill/lab/child.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "conf/wording.hpp"

namespace railyard::drill {
namespace {

constexpr Duration tool_patience = 60s;
constexpr Duration tool_turn = 50ms;
constexpr int by_signal = 128;

/// Whoever blocks these signals finds them pending.
bool is_asked_to_stop() {
    sigset_t pending;
    ::sigpending(&pending);
    return ::sigismember(&pending, SIGINT) == 1 || ::sigismember(&pending, SIGTERM) == 1;
}

}  // namespace

Scratch::Scratch(std::string_view text) : file_{::memfd_create("railyard-drill", MFD_CLOEXEC)} {
    if (!file_ || ::pwrite(file_.get(), text.data(), text.size(), 0) != std::ssize(text))
        throw Failure{platform::system_error("cannot make a file in memory")};
}

std::string Scratch::last_words() const {
    std::string text(400, '\0');
    const off_t start = std::max<off_t>(0, ::lseek(file_.get(), 0, SEEK_END) - std::ssize(text));
    text.resize(static_cast<std::size_t>(
        std::max<ssize_t>(0, ::pread(file_.get(), text.data(), text.size(), start))));
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
    return text.erase(text.find_last_not_of(' ') + 1);
}

Child Child::spawn(const Words& words, const Streams& streams) {
    std::vector<char*> arguments;
    for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, streams.in, STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, streams.out, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, streams.err, STDERR_FILENO);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    pid_t pid = 0;
    const int error = ::posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(), environ);
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error == 0) return Child{pid};
    Error failure = platform::system_error("cannot run " + conf::quote(words[0]), error);
    if (error == ENOENT) failure.cure = "install it; the lab itself needs iproute2, nftables and ethtool";
    throw Failure{failure};
}

Child Child::fork(int kept, const std::function<int()>& body) {
    std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, no exit status is kept.
    const pid_t parent = ::getpid();
    const pid_t pid = ::fork();
    if (pid < 0) throw Failure{platform::system_error("cannot start a process")};
    ::setpgid(pid, 0);  // By both, so that it holds whichever runs first.
    if (pid != 0) return Child{pid};

    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    for (int other = STDERR_FILENO + 1; other < kept; ++other) ::close(other);
    ::closefrom(kept + 1);
    // Nothing may unwind into the parent's frames.
    ::_exit(::getppid() == parent ? [&]() noexcept { return body(); }() : 1);
}

Child::~Child() {
    if (pid_ == 0 || status_) return;
    signal(SIGKILL);
    ::waitpid(pid_, nullptr, 0);
}

void Child::signal(int number) const {
    if (!status_ && ::kill(-pid_, number) != 0) ::kill(pid_, number);
}

std::optional<int> Child::wait(Duration longest) {
    const TimePoint start = std::chrono::steady_clock::now();
    for (int status = 0; !status_; std::this_thread::sleep_for(500us)) {
        rusage usage{};
        const pid_t ended = ::wait4(pid_, &status, WNOHANG, &usage);
        if (ended < 0) status_ = 1;  // Somebody else has reaped it.
        peak_memory_ = 1_KiB * static_cast<std::uint64_t>(usage.ru_maxrss);
        if (ended > 0) status_ = exit_status(status);
        if (status_ || std::chrono::steady_clock::now() - start >= longest) break;
    }
    return status_;
}

void run_tool(const Words& words, std::string_view input) {
    const Scratch in{input};
    const Scratch said;
    Child tool = Child::spawn(words, {in.descriptor(), said.descriptor(), said.descriptor()});
    std::optional<int> status;
    for (Duration waited{}; !status && waited < tool_patience; waited += tool_turn) {
        if (is_asked_to_stop()) throw Failure{{Errc::cancelled, "interrupted"}};
        status = tool.wait(tool_turn);
    }
    if (status == 0) return;
    throw Failure{{Errc::system, fmt::format("`{}` {}: {}", fmt::join(words, " "),
                                             status ? describe_exit(*status) : "did not end within a minute",
                                             said.last_words())}};
}

int exit_status(int wait_status) {
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : by_signal + WTERMSIG(wait_status);
}

std::string describe_exit(int status) {
    const char* signal = status > by_signal ? ::sigabbrev_np(status - by_signal) : nullptr;
    return signal != nullptr ? fmt::format("died of SIG{}", signal)
                             : fmt::format("exited with status {}", status);
}

}  // namespace railyard::drill
